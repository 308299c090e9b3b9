"""`alerts.routing.following.sifting` on a replay's notices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from alerts.incidents.alerts.models import AFFECTING_KINDS
from alerts.incidents.life import Life
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.tracked import CANCELLED, COVERED, RAISED, SENT, Pending
from alerts.routing.following.news import Word, worth_telling


class Following:
    def __init__(self, plan: Plan) -> None:
        self._followed = plan.followed
        self._lives = defaultdict[int, set[Life]](set)  # by the followed asset that each affects
        self._told = defaultdict[str, list[Pending]](list)
        self._too_soon: list[Pending] = []

    def note(self, life: Life) -> None:
        """It has opened, or opened again."""
        if life.kind in AFFECTING_KINDS:
            for assets in self._followed.get(life.asset_id, {}).values():
                for pk in assets:
                    self._lives[pk].add(life)

    def sift(self, going: list[Pending]) -> list[Pending]:
        if not self._followed:
            return going
        due = defaultdict[str, list[Pending]](list)
        for notice in going:
            if notice.topic is not RAISED:
                if notice.only_follows and self._is_unwell(notice):
                    notice.finish(COVERED)
                    self._too_soon.append(notice)
            elif notice.followed:
                (due if notice.only_follows else self._told)[notice.address].append(notice)
        now_going = set(map(id, going))  # these are heard now, even if they are over
        for address, notices in due.items():
            told = self._told[address] = [
                n for n in self._told[address] if id(n) in now_going or _is_not_ended(n)
            ]
            telling = worth_telling(self._words(notices), self._words(told))
            for notice in notices:
                if notice.alert.id in telling:
                    told.append(notice)
                else:
                    notice.finish(COVERED)
        return [notice for notice in going if notice.state is not COVERED]

    def recoveries_due(self) -> Iterator[Pending]:
        waiting, self._too_soon = self._too_soon, []
        for notice in waiting:
            if self._is_unwell(notice):
                self._too_soon.append(notice)
            else:
                yield notice

    def _assets(self, notice: Pending) -> frozenset[int]:
        life = notice.alert.life
        return self._followed[life.asset_id][notice.address] if life else frozenset()

    def _words(self, notices: Sequence[Pending]) -> list[Word]:
        return [Word(n.alert.id, self._assets(n), n.critical, _is_over(n)) for n in notices]

    def _is_unwell(self, notice: Pending) -> bool:
        for pk in (assets := self._assets(notice)):
            self._lives[pk] = {life for life in self._lives[pk] if not life.resolved_at}
        return any(self._lives[pk] for pk in assets)


def _is_over(notice: Pending) -> bool:
    return not notice.alert.life or bool(notice.alert.life.resolved_at)


def _is_not_ended(notice: Pending) -> bool:
    return notice.recovery.state not in (SENT, CANCELLED) if notice.recovery else not _is_over(notice)
