import os
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import permutations

import pytest
import time_machine
from django_celery_beat.models import PeriodicTask

from alerts.incidents.alerts.models import Alert
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.replay import replay
from alerts.insight.explain.chain import Conclusion, Whom
from alerts.insight.explain.explaining import explain_alert
from channels.providers.apprise import AppriseProvider
from channels.providers.pagerduty import PagerDutyProvider
from channels.providers.slack import SlackProvider
from channels.providers.slack_bot import SlackBotProvider
from deliveries.models import Envelope, LogEntry, LogLink, Notice
from tests.support.world import END, PEOPLE, START, World, WorldOfTables


def sent_live():
    keys, contents = dict(Alert.objects.values_list("id", "key")), defaultdict(list)
    for entry, alert in LogLink.objects.values_list("entry", "alert_id"):
        contents[entry].append(keys[alert])
    return Counter(
        (row.at, row.channel_name, row.recipient, *sorted(contents[row.pk]))
        for row in LogEntry.objects.filter(status="sent")
    )


@pytest.mark.parametrize("kind_of_world", [World, WorldOfTables])
@pytest.mark.parametrize("seed", range(int(os.environ.get("BACKTEST_SEEDS", "2"))))
def test_the_backtest_sends_what_the_live_path_sent_and_explain_answers_for_everyone(
    seed, kind_of_world, db, http_receiver, smtp_receiver, monkeypatch
):
    for provider in (AppriseProvider, PagerDutyProvider, SlackProvider, SlackBotProvider):
        monkeypatch.setattr(provider, "spacing", timedelta())  # a rate limit only delays
    with time_machine.travel(START, tick=False) as traveller:
        PeriodicTask.objects.update(date_changed=START)
        world = kind_of_world(seed, traveller, http_receiver, smtp_receiver)
        world.live(acts=20)
        history, live = History(END), sent_live()
        plan = Plan(history)
        messages = [sent for sent in replay(history, Excerpt(history, plan), plan) if sent.at <= END]
        replayed = Counter(
            (sent.at, sent.channel.name, sent.address, *sorted(notice.item.key for notice in sent.notices))
            for sent in messages
        )

        # A backtest knows only the last links, so from a revised one on it may differ.
        revised_at = world.first_revised_link() or END + timedelta(days=1)
        extra, missing = (
            [one for one in sorted(a - b) if one[0] < revised_at] for a, b in permutations((replayed, live))
        )
        assert (extra, missing) == ([], [])
        # The bot tells of an acknowledgement by editing its message.
        edits = Envelope.objects.filter(channel__type="slack_bot", topic="acknowledged", state="sent").count()
        posts = [request for request in http_receiver.requests if request.path != "/slack/chat.update"]
        assert live.total() - edits == len(posts) + len(smtp_receiver.messages) > 0

        told = list(Notice.objects.filter(topic="raised", state="sent"))
        everyone = [*(Whom(channel_id=c.pk) for c in world.channels), *map(Whom, PEOPLE)]
        for alert in Alert.objects.all():
            for whom in everyone:
                answer = explain_alert(alert, whom).answer
                heard = any(n.alert_id == alert.pk and whom.is_at(n.channel_id, n.address) for n in told)
                assert (answer.outcome == Conclusion.SENT) == heard
                assert answer.because, (alert, whom, answer)
