"""A PostgreSQL database, for its tables' columns and row counts. No row's content is ever read."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from django.template.defaultfilters import pluralize

from alerts.facts.catalog.identity import fitted_name
from alerts.facts.events.names import column_name
from alerts.facts.events.reports import Column, EventReportBase, Snapshot, TableMetrics
from alerts.intake.sources.tool import Page, PollWindow, Tool
from alerts.intake.sources.tools.postgresql.connection import Database, PostgresSettings, opened
from alerts.intake.sources.tools.postgresql.dropped import after_poll
from alerts.intake.sources.tools.postgresql.writes import Counters, loads_since

TABLES_AT_ONCE = 200

# From the catalogue itself, because information_schema hides the columns that a user may not read.
# A table's rows include those of its partitions and of its heirs, as they do for a query.
# A standby has no rows of an unlogged table, and refuses to read one.
_TABLES = """
WITH RECURSIVE family (head, member) AS (
    SELECT oid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'm') AND NOT relispartition
    UNION SELECT head, inhrelid FROM family JOIN pg_inherits ON inhparent = member
), counted AS (
    SELECT head,
           CASE WHEN bool_or(relkind <> 'p' AND (reltuples > 0 OR reltuples = 0 AND NOT relhassubclass))
                THEN sum(greatest(reltuples, 0)::bigint) FILTER (WHERE relkind <> 'p')::bigint END
               AS estimate,
           json_object_agg(member, pg_stat_get_tuples_inserted(member) + pg_stat_get_tuples_updated(member))
               AS writes
    FROM family JOIN pg_class ON oid = member
    WHERE relpersistence <> 't'
    GROUP BY head
    HAVING NOT (pg_is_in_recovery() AND bool_or(relpersistence = 'u'))
)
SELECT n.nspname, c.relname, counted.head IS NOT NULL,
       (SELECT json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod),
                                          'nullable', NOT attnotnull) ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
       counted.estimate, counted.writes
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN counted ON counted.head = c.oid
WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND NOT c.relispartition
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND (cardinality(%(schemas)s::text[]) = 0 OR n.nspname = ANY(%(schemas)s::text[]))
ORDER BY 1, 2
"""


class WatchedTable(NamedTuple):
    schema: str
    name: str
    holds_rows: bool  # counting a view or a foreign table would run someone's query
    columns: list[dict[str, Any]] | None
    estimate: int | None  # none until it is first analysed
    writes: Counters | None


class Postgres(Tool[PostgresSettings]):
    key = "postgresql"
    label = "PostgreSQL"
    description = "The columns and row counts of a database's tables, for schema drift and table metrics."
    setup_steps = (
        "Create a user for Tocsin: CREATE ROLE tocsin LOGIN PASSWORD '…'. That is enough for columns and "
        "estimated row counts.",
        "For exact row counts, also grant it USAGE on the schemas and SELECT on the tables.",
    )
    settings_class = PostgresSettings
    usual_minutes = 60
    is_a_database = True

    def probe(self, settings: PostgresSettings) -> str:
        with opened(settings) as database:
            count = len(_tables(database, settings))
        return f"PostgreSQL shows {count:,} table{pluralize(count)} and view{pluralize(count)}."

    def read(self, settings: PostgresSettings, window: PollWindow) -> Iterator[Page]:
        of_poll: dict[str, Any] = {"source": window.source, "at": window.now, "is_bot": True}

        def about(table: WatchedTable) -> dict[str, Any]:
            return {"table": fitted_name(f"{settings.database}.{table.schema}.{table.name}"), **of_poll}

        def metrics(table: WatchedTable, rows: int | None) -> list[EventReportBase]:
            load = loads.get(about(table)["table"], {})
            if rows is None and not load:
                return []
            return [TableMetrics(row_count=rows, observed=True, **load, **about(table))]

        with opened(settings) as database:
            tables = _tables(database, settings)
            dropped = _dropped(settings, window.notes, [about(table)["table"] for table in tables])
            counters = {about(table)["table"]: table.writes for table in tables if table.writes}
            loads = loads_since(window.notes.setdefault("writes", {}), counters, window.now)
            yield [Snapshot(table=name, columns=[], dropped=True, **of_poll) for name in dropped]
            remaining = iter(tables)
            while some := list(islice(remaining, TABLES_AT_ONCE)):
                yield [Snapshot(columns=_columns(table), **about(table)) for table in some]
                if settings.row_counts == "estimated":
                    yield [report for t in some if t.holds_rows for report in metrics(t, t.estimate)]
            if settings.row_counts == "exact":
                yield from (metrics(table, _count(database, table)) for table in tables if table.holds_rows)


def _dropped(settings: PostgresSettings, notes: dict[str, Any], present: list[str]) -> list[str]:
    scope = [settings.host, settings.port, settings.database, settings.schemas]
    if notes.get("scope") != scope:
        notes.clear()  # or tables outside the new scope would count as dropped
    notes["scope"] = scope
    notes["tables"], dropped = after_poll(notes.get("tables", {}), present)
    return dropped


def _tables(database: Database, settings: PostgresSettings) -> list[WatchedTable]:
    schemas = [name.strip() for name in settings.schemas.split(",") if name.strip()]
    return list(map(WatchedTable._make, database.rows(_TABLES, {"schemas": schemas})))


def _columns(table: WatchedTable) -> list[Column]:
    return [Column(**column | {"name": column_name(column["name"])}) for column in table.columns or ()]


def _count(database: Database, table: WatchedTable) -> int | None:
    """Nothing for a table that is forbidden, locked, too large or gone, which must not stop the others."""
    from psycopg import errors, sql

    query = sql.SQL("SELECT count(*) FROM {}").format(sql.Identifier(table.schema, table.name))
    with suppress(
        errors.InsufficientPrivilege,
        errors.LockNotAvailable,
        errors.QueryCanceled,
        errors.UndefinedTable,
        errors.ObjectNotInPrerequisiteState,
        errors.FeatureNotSupported,  # on a standby, made unlogged since it was listed
        errors.SerializationFailure,  # on a standby, cancelled so that replication can go on
        errors.DeadlockDetected,
    ):
        return int(database.rows(query)[0][0])
    return None


provider = Postgres()
