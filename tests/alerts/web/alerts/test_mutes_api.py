from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from alerts.accounts.models import AuditEntry
from alerts.incidents.alerts.models import Alert, Mute
from alerts.incidents.alerts.mutes import mute_holds
from tests.support.factories import Api, report, run

pytestmark = pytest.mark.django_db
DEPLOY = {"assets": ["load_*"], "for": "2h", "reason": "Deploy"}


def length_of(mute):
    return datetime.fromisoformat(mute["end"]) - datetime.fromisoformat(mute["start"])


def test_a_mute_holds_alerts_until_it_is_ended_by_name():
    api = Api()
    report(run("load_orders"))
    alerts = list(Alert.objects.values_list("id", flat=True))

    mute = api.post("mutes", DEPLOY).json()
    assert (mute["name"], mute["in_force"], mute["warning"]) == ("load_*", True, "")
    assert length_of(mute) == timedelta(hours=2)
    assert list(mute_holds(alerts, timezone.now())) == alerts
    assert AuditEntry.objects.latest("id").object_repr == "load_*"

    assert api.post("mutes/extend", {"name": "load_*", "for": "1h"}).json() == mute
    assert length_of(api.post("mutes/extend", {"name": "load_*", "for": "3h"}).json()) >= timedelta(hours=3)

    ended = api.post("mutes/end", {"name": "load_*"}).json()
    assert (ended["in_force"], ended["ended"]) == (False, True)
    assert mute_holds(alerts, timezone.now()) == {}
    assert api.post("mutes/end", {"name": "load_*"}).json() == ended
    assert api.post("mutes/extend", {"name": "load_*", "for": "1h"}).status_code == 409
    assert api.post("mutes/end", {"name": "other"}).json() == {"detail": 'There is no mute "other"'}


@pytest.mark.parametrize("named", [{}, {"name": "load_*"}])
def test_an_ended_mute_gives_its_name_to_the_next(named):
    api, name = Api(), {"name": "load_*"}
    first = api.post("mutes", DEPLOY | named).json()
    api.post("mutes/end", name)
    assert api.post("mutes", DEPLOY | named | {"assets": ["load_*"], "timezone": "Rome"}).status_code == 422
    assert Mute.objects.get().name == "load_*"

    second = api.post("mutes", DEPLOY | named).json()
    assert api.get("mutes", **name).json()["items"] == [second]
    assert api.post("mutes/end", name | {"id": first["id"]}).json()["name"] == "load_* (2)"
    assert api.get("mutes", ended=False).json()["items"] == [second]
    assert api.post("mutes", DEPLOY).json()["name"] == "load_* (3)"

    api.post("mutes/end", name)
    Mute.objects.update(from_file=True)  # the file knows it by its name
    assert api.post("mutes", DEPLOY).json()["name"] == "load_* (4)"


def test_a_refusal_is_in_plain_words():
    [problem] = Api().post("mutes", DEPLOY | {"for": "400d"}).json()["detail"]
    assert problem["message"] == "This can be 366 days at most."


@pytest.mark.parametrize(
    ("pattern", "is_known"),
    [
        *(
            (known, True)
            for known in ("load_b2", "load_*", "*_b?", "load_[b]?", "load_?2", "odd[1]", "[ci] try")
        ),
        *(
            (unknown, False)
            for unknown in ("load_", "LOAD_*", "load_%", "load_c*", "load_???2", "[ci] load_b2")
        ),
    ],
)
def test_a_warning_is_only_for_a_name_that_no_asset_fits(pattern, is_known):
    report(run("load_aa2"), run("load_b2"), run("odd[1]"), run("try", environment="ci"))
    api = Api()
    made = api.post("mutes", DEPLOY | {"assets": [pattern]}).json()
    assert (not made["warning"]) == is_known
    assert api.get("mutes").json()["items"] == [made]


def test_a_mute_is_replaced_and_deleted():
    api = Api()
    mute = api.post("mutes", DEPLOY).json()
    assert mute["warning"] == 'No asset has the name "load_*", so it mutes nothing yet.'
    weekend = {"start": "18:00:00", "end": "08:00:00", "days": ["fri"], "end_day": "mon"}
    body = {"tags": ["etl"], "end": "2199-01-01T00:00:00Z", "reason": "Weekends", "repeat": weekend}

    changed = api.put(f"mutes/{mute['id']}", body).json()

    assert changed.items() >= (body | {"name": "load_*", "start": mute["start"], "assets": []}).items()
    assert api.get(f"mutes/{mute['id']}").json() == changed
    assert api.delete(f"mutes/{mute['id']}").status_code == 204
    assert not Mute.objects.exists()


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"for": None}, "for"),
        ({"for": "soon"}, "for"),
        ({"end": "2199-01-01T00:00Z"}, "for"),
        ({"for": None, "end": "2020-01-01T00:00Z"}, "end"),
        ({"assets": []}, "assets"),
        ({"name": "taken"}, "name"),
        ({"asset": ["x"]}, "asset"),
        ({"timezone": "Rome"}, "timezone"),
        ({"repeat": {"start": "22:00", "end": "06:00", "days": ["someday"]}}, "repeat.days"),
    ],
)
def test_a_bad_mute_is_refused_by_its_field(change, field):
    api = Api()
    api.post("mutes", DEPLOY | {"name": "taken"})

    answer = api.post("mutes", DEPLOY | change)

    assert (answer.status_code, [problem["field"] for problem in answer.json()["detail"]]) == (422, [field])
    assert Mute.objects.count() == 1
