from importlib import import_module

from django.db import connection
from django.utils import timezone

from alerts.incidents.alerts.models import Alert
from alerts.incidents.causes.models import Follower, Link

migration = import_module("alerts.incidents.alerts.migrations.0008_gather_incidents")


def test_stored_links_become_followers_of_their_roots(db):
    times = dict.fromkeys(("occurred_at", "raised_at"), timezone.now())
    Alert.objects.bulk_create(Alert(id=n, key=n, asset_id=n, incident_id=n, **times) for n in range(1, 11))
    plain, chain, ring = {2: 1, 3: 1}, {4: 5, 5: 6, 6: 7}, {8: 9, 9: 8, 10: 9}
    links = plain | chain | ring
    Link.objects.bulk_create(Link(alert_id=pk, cause_id=cause, via_id=cause) for pk, cause in links.items())
    migration._link_followers(Follower, connection.cursor())
    assert dict(Follower.objects.values_list("incident", "cause")) == plain | {4: 7, 5: 7, 6: 7, 8: 9, 10: 9}
