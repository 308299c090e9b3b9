import gzip
import io
import sys

import pytest
from django.core.management import call_command
from django.db import connection


class Pipe(io.BytesIO):
    def write(self, data):
        assert not connection.connection.in_transaction
        return super().write(data)


def test_on_sqlite_a_slow_reader_of_a_backup_keeps_no_snapshot_open(transactional_db, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("It has no log that a read makes grow")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := Pipe()))
    call_command("backup", "-", "--force")
    assert gzip.decompress(pipe.getvalue()).endswith(b'{"end":true}\n')
