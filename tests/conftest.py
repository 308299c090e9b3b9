import gc
import os
import shutil
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
import time_machine
from django.db import connection
from django.test import TransactionTestCase
from django_celery_beat.models import PeriodicTask
from hypothesis import settings as hypothesis_settings

from tests.support.migrated import Rows, fill_postgresql, fill_sqlite
from tests.support.programs import find_program
from tests.support.receivers import HttpReceiver, SmtpReceiver
from tests.support.servers import Postgres, Redis, new_database

pytest_plugins = ["tests.support.browser", "tests.support.dbt", "tests.support.order"]

hypothesis_settings.register_profile(
    "tocsin", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis_settings.load_profile("tocsin")


def pytest_collection_modifyitems(config, items):
    """The PostgreSQL pass repeats only the tests whose result the database could change."""
    if os.environ.get("TEST_DATABASE") == "postgres":
        repeated = [item for item in items if uses_test_database(item) and "browser" not in item.fixturenames]
        config.hook.pytest_deselected(items=[item for item in items if item not in repeated])
        items[:] = repeated


def pytest_collection_finish():
    gc.freeze()  # or each full collection of garbage would walk every module and test


def uses_test_database(item):
    return has_database(item) and not item.get_closest_marker("one_database")


def has_database(item):
    return item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker):
    """Each test worker has a database of its own, which goes with its data folder or its server."""
    if connection.vendor == "sqlite":
        fill_sqlite(connection.settings_dict["NAME"])
    else:
        url = new_database(os.environ["TEST_DATABASE_URL"])
        fill_postgresql(url)
        connection.settings_dict["NAME"] = url.rpartition("/")[2]
    with django_db_blocker.unblock():
        migrated = Rows()
    with patch.object(TransactionTestCase, "_fixture_teardown", migrated.put_back):
        yield


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    # The same engine without the desktop browser around it, in which each new context costs far more.
    program = shutil.which("chromium-headless-shell") or find_program("chromium")
    return {**browser_type_launch_args, "executable_path": program}


@pytest.fixture
def http_receiver():
    with HttpReceiver() as receiver:
        yield receiver


@pytest.fixture
def smtp_receiver(settings):
    """A mail server, set as the installation's."""
    with SmtpReceiver() as receiver:
        settings.EMAIL_URL = receiver.url
        yield receiver


@pytest.fixture
def clock(request):
    """Time that runs on from a Monday noon, and that a test can move with `shift` and `move_to`."""
    with time_machine.travel(datetime(2027, 1, 4, 12, tzinfo=UTC)) as traveller:
        if has_database(request.node):
            request.getfixturevalue("db")
            # The migrations stamped them with the real time, which may be after this one.
            PeriodicTask.objects.update(date_changed=datetime(2027, 1, 4, 11, tzinfo=UTC))
        yield traveller


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server
