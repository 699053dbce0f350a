"""PostgreSQL's part of a backup: each table as COPY's text, all from one snapshot.

Unlike pg_dump, this needs no client program that matches the server's version, and a restore runs
no SQL from the file.
"""

import shutil
from zipfile import ZipFile

import pydantic
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from psycopg.sql import SQL, Composed, Identifier

from studyplatform.server.backups.archive import Manifest, require_member

_CONTENTS = "tables.json"


class _Contents(pydantic.BaseModel):
    columns: dict[str, list[str]] = {}
    sequences: dict[str, int] = {}  # so that no id is given out twice


def dump(archive: ZipFile) -> None:
    contents = _Contents()
    introspection = connection.introspection
    with transaction.atomic(), connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for table in sorted(introspection.django_table_names(only_existing=True)):
            columns = [each.name for each in introspection.get_table_description(cursor, table)]
            contents.columns[table] = columns
            with (
                archive.open(_member(table), "w", force_zip64=True) as file,
                cursor.copy(_copying(table, columns) + SQL(" TO STDOUT")) as rows,
            ):
                for row in rows:
                    file.write(row)
            for sequence in introspection.get_sequences(cursor, table):
                name = sequence["name"]
                cursor.execute(f"SELECT last_value FROM {_quoted(name)}")
                contents.sequences[name] = cursor.fetchone()[0]
    archive.writestr(_CONTENTS, contents.model_dump_json())


def load(archive: ZipFile, manifest: Manifest) -> None:
    try:
        contents = _Contents.model_validate_json(archive.read(require_member(archive, _CONTENTS)))
    except pydantic.ValidationError:
        raise ValidationError("The backup’s list of tables is damaged. Use another copy.") from None
    _migrate_to(set(manifest.migrations))
    if contents.columns.keys() - set(connection.introspection.table_names()):
        raise ValidationError("The backup holds tables that this version does not know.")
    # Django's foreign keys are checked at the commit, so the tables can come in any order.
    with transaction.atomic(), connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(f"TRUNCATE {', '.join(map(_quoted, contents.columns))} CASCADE")
        for table, columns in contents.columns.items():
            with (
                archive.open(require_member(archive, _member(table))) as file,
                cursor.copy(_copying(table, columns) + SQL(" FROM STDIN")) as rows,
            ):
                shutil.copyfileobj(file, rows)
        for name, value in contents.sequences.items():
            cursor.execute("SELECT setval(%s, %s)", [_quoted(name), value])


def _migrate_to(applied: set[tuple[str, str]]) -> None:
    """Give the empty tables the shape that they had when the backup was made."""
    executor = MigrationExecutor(connection)
    nodes = executor.loader.graph.node_map
    known = applied & nodes.keys()
    followed = {
        parent.key for key in known for parent in nodes[key].parents if parent.key[0] == key[0]
    }
    executor.migrate(sorted(known - followed))


def _copying(table: str, columns: list[str]) -> Composed:
    return SQL("COPY {} ({})").format(Identifier(table), SQL(", ").join(map(Identifier, columns)))


def _quoted(name: str) -> str:
    return Identifier(name).as_string()


def _member(table: str) -> str:
    return f"tables/{table}.tsv"
