"""A pooler in transaction mode gives each transaction another session, so nothing may outlive one."""

from io import BytesIO

import pytest
from django.db import connection

from alerts.facts.workflows.models import Run
from config.storage.backup import write_backup
from tests.support.factories import report, run

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL has sessions"),
]


def count(view):
    return connection.connection.execute(f"SELECT count(*) FROM {view}").fetchone()[0]


def test_reading_row_by_row_leaves_no_cursor_or_statement_in_the_session():
    for number in range(10):  # the driver would prepare the fifth repeat
        report(run(run_id=str(number)))
    assert {count("pg_cursors") for _ in Run.objects.iterator(chunk_size=2)} == {0}
    assert count("pg_prepared_statements") == 0


def test_a_backup_streams_through_cursors_that_end_with_its_transaction():
    report(run())
    cursors = []

    def note_cursor(execute, sql, parameters, many, context):
        if f'FROM "{Run._meta.db_table}"' in sql:
            cursors.append(context["cursor"].cursor)
        return execute(sql, parameters, many, context)

    with connection.execute_wrapper(note_cursor):
        write_backup(BytesIO())
    assert [(bool(cursor.name), cursor.withhold) for cursor in cursors] == [(True, False)]
