"""Which incident follows from which, by the stored links. A link counts once both ends are raised."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from alerts.incidents.life import Life
from alerts.insight.backtest.links import reached
from alerts.insight.backtest.tracked import Tracked


class Causes:
    def __init__(self, links: Mapping[str, str], raised: Mapping[str, Tracked]) -> None:
        """`links` has the key of the alert that each follows directly. `raised` grows with the replay."""
        self._links, self._raised = links, raised
        self._below = defaultdict[str, list[str]](list)
        for key, via in links.items():
            self._below[via].append(key)
        self._latest: dict[Life, Tracked] = {}
        self._cause: dict[Life, Life] = {}
        self._followers = defaultdict[Life, set[Life]](set)
        self.unlinked: set[Life] = set()  # those that may have lost their cause, until someone takes them out

    def of(self, life: Life) -> Life | None:
        """No cause is itself a follower."""
        if life not in self._cause:
            return None
        root, way = life, set()
        while root in self._cause and root not in way:
            way.add(root)
            root = self._cause[root]
        if root in way:  # of those that explain each other, the earliest is the cause
            circle = [root]
            while (root := self._cause[root]) is not circle[0]:
                circle.append(root)
            root = min(circle, key=lambda one: one.id)
        return None if root is life else root

    def has_followers(self, cause: Life) -> bool:
        return bool(self._followers.get(cause))

    def followers(self, cause: Life) -> Collection[Life]:
        return reached([cause], self._followers) - {cause} if self.has_followers(cause) else ()

    def take_in(self, alerts: Sequence[Tracked]) -> None:
        if not self._links:
            return
        for alert in alerts:
            if alert.life and self._latest.get(alert.life, alert).item.occurred_at <= alert.item.occurred_at:
                self._latest[alert.life] = alert
        for key in reached([alert.item.key for alert in alerts], self._below):
            linked = self._raised.get(key)
            if linked and linked.life and self._latest[linked.life] is linked:
                self._link(linked.life, self._root_of(linked).life)

    def _root_of(self, alert: Tracked) -> Tracked:
        way = set()
        while alert not in way and (via := self._raised.get(self._links.get(alert.item.key, ""))):
            way.add(alert)
            alert = via
        return alert

    def _link(self, life: Life, cause: Life | None) -> None:
        if before := self._cause.pop(life, None):
            self._followers[before].discard(life)
            self.unlinked.add(life)
        if cause and cause is not life:
            self._cause[life] = cause
            self._followers[cause].add(life)
