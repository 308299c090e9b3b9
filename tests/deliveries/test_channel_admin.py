import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.routing.workflows.models import Subscription
from tests.support.factories import make_channel, make_user, subscribe

pytestmark = pytest.mark.django_db


def test_deleting_a_channel_counts_its_workflows_in_a_fixed_number_of_queries(client):
    client.force_login(make_user(role="admin"))
    channel = make_channel("hook", url="https://example.com/hook")
    url, queries = f"/admin/channels/channel/{channel.pk}/delete/", []
    client.get(url)
    for workflows in (1, 8):
        for number in range(workflows):
            subscribe(f"load_{number}", channel)
        with CaptureQueriesContext(connection) as captured:
            page = client.get(url)
        queries.append(len(captured))
        assert dict(page.context["model_count"]) == {"channels": 1, "workflow alerts": workflows}
    assert queries[0] == queries[1]

    assert client.post(url, {"post": "yes"}).status_code == 302
    assert not Subscription.objects.exists()
