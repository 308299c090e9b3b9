from datetime import UTC, datetime
from io import StringIO

from django.core.management import call_command

from alerts.routing.rotations.rota import Rota

FILE = """
users: [{email: ana@example.com}, {email: bo@example.com}, {email: cy@example.com}]
rotations:
  - {name: Data, start: 2025-01-06 09:00, people: [ana@example.com], overrides: [%s]}
"""
OVERRIDE = '{person: %s@example.com, start: "2190-01-01T00:00Z", end: "2190-01-03T00:00Z"}'


def test_an_override_that_the_file_adds_changes_or_drops_is_in_force_at_once(db, tmp_path):
    path = tmp_path / "tocsin.yaml"
    for person in ("", "bo", "cy", ""):
        path.write_text(FILE % (person and OVERRIDE % person))
        call_command("apply", str(path), stdout=StringIO())
        rota = Rota()
        duty = rota.duty(rota.called("Data").pk, datetime(2190, 1, 2, tzinfo=UTC))
        assert list(duty.people) == [f"{person or 'ana'}@example.com"]
