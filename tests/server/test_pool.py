import psycopg
import pytest
from django.db import connection

from studyplatform.studies.models import Study


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no pool")
def test_a_pool_full_of_dead_connections_still_gives_a_live_one(committed):
    before = Study.objects.count()
    connection.close()
    taken = [connection.pool.getconn() for _ in range(10)]
    backends = [each.info.backend_pid for each in taken]
    for each in taken:
        connection.pool.putconn(each)
    with psycopg.connect(**connection.get_connection_params()) as other:
        for backend in backends:
            other.execute("SELECT pg_terminate_backend(%s, 60000)", [backend])
    assert Study.objects.count() == before
