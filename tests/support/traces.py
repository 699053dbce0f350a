"""Searches the whole database, whatever its tables are."""

from django.db import connection


def table_texts():
    with connection.cursor() as cursor:
        texts = {}
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            texts[table] = repr(cursor.fetchall())
    return texts


def tables_holding(*traces):
    return {name for name, text in table_texts().items() if any(each in text for each in traces)}
