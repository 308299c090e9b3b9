import pytest

from alerts.incidents.alerts.models import Incident
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.listing import heads, rows_of
from tests.support.causes import chain, ran
from tests.support.factories import report
from tests.support.incidents import incident_of

pytestmark = pytest.mark.usefixtures("operator", "clock")


def test_repeats_are_folded(client):
    chain("extract", "load")
    report(*(ran("extract", minute, error="no") for minute in range(4)), ran("load", 10))
    assert "Repeated 3 times" in client.get(incident_of("extract").get_absolute_url()).text
    regroup()
    everything = Incident.objects.all()
    [row] = rows_of([one.pk for one in heads(everything)], everything)
    assert [one.incident.title for one in row.followers] == ["load failed"]
