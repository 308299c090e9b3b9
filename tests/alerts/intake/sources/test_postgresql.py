import socket
from datetime import timedelta
from ipaddress import ip_network

import psycopg
import pytest
from psycopg import sql

from alerts.detection.tables.configure import save_limits
from alerts.detection.tables.models import Limits
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event, Schema
from alerts.intake.sources.tool import SourceError
from alerts.intake.sources.tools.postgresql import Postgres as PostgresTool
from alerts.intake.sources.tools.postgresql.connection import opened
from channels.configure import SettingsError, configure
from tests.support.servers import Postgres
from tests.support.silence import wait
from tests.support.sources import alerts, last_error, make_source, poll_now

pytestmark = pytest.mark.django_db

SEEN = " Seen by the source prod."
TABLES = """
CREATE SCHEMA shop;
CREATE TABLE shop.orders (id bigint NOT NULL, total numeric(8, 2));
INSERT INTO shop.orders SELECT generate_series(1, 30);
CREATE TABLE shop."odd ""name"" 100%" (id int);
CREATE VIEW shop.recent AS SELECT id FROM shop.orders;
CREATE TABLE public.visits (day int) PARTITION BY LIST (day);
CREATE TABLE public.visits_1 PARTITION OF public.visits FOR VALUES IN (1);
CREATE TABLE public.visits_2 PARTITION OF public.visits FOR VALUES IN (2);
INSERT INTO public.visits VALUES (1), (2), (2);
ANALYZE shop.orders, public.visits;
"""


@pytest.fixture
def warehouse(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
        connection.execute(TABLES)
        yield connection


def watch(warehouse, **settings):
    address = {"host": "127.0.0.1", "port": warehouse.info.port, "database": warehouse.info.dbname}
    return make_source("postgresql", **address | {"username": "tocsin", "sslmode": "disable"} | settings)


def short(name):
    return name.partition(".")[2]


def row_counts():
    events = Event.objects.filter(type="table_metrics").order_by("id")
    return {
        short(name): data["row_count"]
        for name, data in events.values_list("asset__name", "data")
        if "row_count" in data
    }


def test_a_changed_column_is_one_alert_and_an_unchanged_schema_is_not_stored_again(warehouse):
    source = watch(warehouse)
    assert source.provider.probe(source.settings) == "PostgreSQL shows 4 tables and views."
    poll_now()
    assert (last_error(), alerts()) == ("", [])
    assert Schema.objects.get(asset__name=f"{warehouse.info.dbname}.shop.orders").columns == [
        {"name": "id", "type": "bigint", "nullable": False},
        {"name": "total", "type": "numeric(8,2)", "nullable": True},
    ]
    assert row_counts() == {"shop.orders": 30, "public.visits": 3}  # the third was never analysed

    warehouse.execute("ALTER TABLE shop.orders DROP COLUMN total")
    poll_now()
    poll_now()
    [(kind, summary)] = alerts("kind", "summary")
    assert (kind, "total" in summary) == ("schema_drift", True)
    assert Event.objects.filter(type="schema").count() == 5


def test_a_dropped_table_is_one_alert_but_a_refilled_or_short_lived_one_is_none(warehouse):
    watch(warehouse)
    poll_now()
    warehouse.execute("CREATE TABLE shop.staging (id int)")
    poll_now()
    warehouse.execute("DROP TABLE shop.staging, public.visits; DROP VIEW shop.recent")
    poll_now()
    assert alerts() == []
    warehouse.execute("CREATE VIEW shop.recent AS SELECT id FROM shop.orders")
    for _ in range(3):
        poll_now()
    title = f"{warehouse.info.dbname}.public.visits was dropped"
    assert alerts("title", "severity", "summary") == [(title, "warning", f"Deleted: day (integer).{SEEN}")]


def test_the_same_change_made_again_is_a_new_alert(warehouse):
    watch(warehouse)
    poll_now()
    for change in ("ADD COLUMN note text", "DROP COLUMN note") * 2:
        warehouse.execute(f"ALTER TABLE shop.orders {change}")
        poll_now()
    assert alerts("summary") == [f"Added: note (text).{SEEN}", f"Deleted: note (text).{SEEN}"] * 2


def test_a_table_that_is_no_longer_watched_was_not_dropped(warehouse):
    source = watch(warehouse)
    poll_now()
    poll_now()
    configure(source, source.settings.model_dump(exclude={"password"}) | {"schemas": "shop"})
    source.save()
    poll_now()
    poll_now()
    assert (last_error(), alerts()) == ("", [])


def test_exact_counts_leave_out_what_may_not_be_read(warehouse):
    user = f"user_{warehouse.info.dbname}"
    warehouse.execute(f"CREATE ROLE {user} LOGIN; GRANT USAGE ON SCHEMA shop TO {user}")
    warehouse.execute(f'GRANT SELECT ON shop."odd ""name"" 100%", shop.recent TO {user}')
    watch(warehouse, username=user, row_counts="exact", schemas="shop, other")
    poll_now()
    assert (last_error(), row_counts()) == ("", {'shop.odd "name" 100%': 0})
    assert Schema.objects.count() == 3


def test_even_a_superuser_cannot_write(warehouse):
    with pytest.raises(SourceError, match="read-only"), opened(watch(warehouse).settings) as database:
        database.rows(sql.SQL("DELETE FROM shop.orders RETURNING id"))


def test_a_server_without_tls_is_refused_by_default(warehouse):
    watch(warehouse, sslmode="")
    poll_now()
    assert "SSL was required" in last_error()


def test_the_host_takes_the_address_check_when_saved_and_at_each_connection(warehouse, settings, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 0))])
    watch(warehouse, host="warehouse.test")
    poll_now()
    assert last_error() == ""  # so the driver took the address that was checked, and looked up nothing

    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.2/32")]
    poll_now()
    assert last_error().startswith("warehouse.test (127.0.0.1) is not a public address")
    with pytest.raises(SettingsError, match="TOCSIN_ALLOWED_NETWORKS"):
        watch(warehouse, name="other")


@pytest.mark.parametrize("host", ["/tmp", "a.test,b.test", "@socket"])
def test_a_host_is_one_name(host):
    with pytest.raises(SettingsError, match="host: Enter one host name or address"):
        make_source("postgresql", host=host, database="shop", username="tocsin")


def test_a_column_with_a_blank_name_does_not_stop_the_poll(warehouse):
    watch(warehouse)
    poll_now()
    warehouse.execute('ALTER TABLE shop.orders ADD COLUMN " " int')
    poll_now()
    assert (last_error(), alerts("summary")) == ("", [f"Added: ' ' (integer).{SEEN}"])


@pytest.mark.parametrize("row_counts_are", ["estimated", "exact"])
def test_a_parent_counts_the_rows_of_its_heirs_once(warehouse, row_counts_are):
    warehouse.execute("""
        CREATE SCHEMA old; SET search_path = old;
        CREATE TABLE events (id int); CREATE TABLE a () INHERITS (events);
        CREATE TABLE b () INHERITS (events); CREATE TABLE ab () INHERITS (a, b);
        INSERT INTO a VALUES (1); INSERT INTO ab VALUES (2), (3); ANALYZE events, a, b, ab""")
    watch(warehouse, schemas="old", row_counts=row_counts_are)
    poll_now()
    assert row_counts() == {"old.events": 3, "old.a": 3, "old.b": 2, "old.ab": 2}


def test_a_parent_whose_heirs_were_never_analysed_has_no_estimate(warehouse):
    warehouse.execute("""
        CREATE SCHEMA old; CREATE TABLE old.events (id int); CREATE TABLE old.a () INHERITS (old.events);
        INSERT INTO old.a VALUES (1); ANALYZE old.events""")
    watch(warehouse, schemas="old")
    poll_now()
    assert (last_error(), row_counts()) == ("", {})


def test_a_standby_counts_all_but_the_unlogged_tables():
    with Postgres() as primary, psycopg.connect(primary.url(), autocommit=True) as connection:
        connection.execute("""
            CREATE UNLOGGED TABLE cache AS SELECT 1 AS id; CREATE TABLE orders AS SELECT 1 AS id;
            CREATE TABLE events (id int); CREATE UNLOGGED TABLE today () INHERITS (events); ANALYZE""")
        with primary.standby() as standby:
            for kind in ("estimated", "exact"):
                source = watch(connection, port=standby.port, row_counts=kind)
                poll_now()
                assert (last_error(), row_counts()) == ("", {"public.orders": 1})
                source.delete()
                Event.objects.all().delete()
    assert Schema.objects.count() == 4


def test_a_write_is_a_load_and_only_a_poll_finds_a_table_stale(warehouse, clock):
    def write(statement):
        warehouse.execute(statement)
        warehouse.execute("SELECT pg_stat_force_next_flush()")
        wait(clock, hours=1)
        poll_now()

    watch(warehouse)
    write("SELECT")
    orders = Asset.objects.get(name__endswith=".orders")
    save_limits({orders.pk: Limits(freshness=timedelta(hours=5))})
    write("INSERT INTO shop.orders VALUES (31), (32); UPDATE shop.orders SET total = 1 WHERE id = 1")
    assert orders.events.latest("id").data["rows_written"] == 3
    wait(clock, days=2)
    assert alerts() == []
    poll_now()
    wait(clock, seconds=10)
    assert alerts() == [(f"{orders.name} is stale", "open")]
    write("INSERT INTO shop.orders VALUES (33)")
    assert alerts("state") == ["resolved"]


@pytest.mark.parametrize("were_merged", [False, True])
def test_two_servers_with_one_database_name_stay_apart(warehouse, monkeypatch, were_merged):
    name = f"{warehouse.info.dbname}.shop.orders"
    with Postgres() as other:
        with psycopg.connect(other.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {warehouse.info.dbname}")
        with psycopg.connect(other.url(), dbname=warehouse.info.dbname, autocommit=True) as staging:
            staging.execute(TABLES.replace("30", "7"))
            production = watch(warehouse)
            watch(staging, name="staging")
            monkeypatch.setattr(PostgresTool, "is_a_database", not were_merged)
            poll_now()
            Asset.objects.filter(name=name).update(owners=["ana@example.com"])
            monkeypatch.undo()
            poll_now()
            production.delete()
            staging.execute("ALTER TABLE shop.orders DROP COLUMN total")
            poll_now()
    counts = Event.objects.filter(asset__name__startswith=name, type="table_metrics")
    assert set(counts.values_list("asset__name", "data__row_count")) == {(name, 30), (f"{name}@staging", 7)}
    assert Asset.objects.get(name=f"{name}@staging").owners == ["ana@example.com"]
    summary = "Deleted: total (numeric(8,2)). Seen by the source staging."
    assert alerts("title", "summary") == [(f"The schema of {name}@staging changed", summary)]
