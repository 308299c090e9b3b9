from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from alerts.system.retention.pruning import prune
from deliveries.models import Envelope


def test_a_message_with_a_wrong_date_delays_the_deletion_of_later_ones_by_a_day_at_most(db):
    now = timezone.now()
    cutoff = now - settings.KEEP_HISTORY
    hours = {"far ahead": 9_000, "old": -5, "a little ahead": 3, "behind it": -4, "young": 40}
    for uid, after in hours.items():
        Envelope.objects.create(uid=uid, channel_id=1, total=1, created_at=cutoff + timedelta(hours=after))
    left = Envelope.objects.order_by("id").values_list("uid", flat=True)

    prune(now)
    assert "old" not in left.all()
    assert "a little ahead" in left.all()
    prune(now + timedelta(days=1))
    assert list(left) == ["far ahead", "young"]
