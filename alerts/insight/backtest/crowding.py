"""As `alerts.routing.resolver.crowding`, whose tallies it keeps."""

from collections import defaultdict
from datetime import datetime

from alerts.incidents.life import Life
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.tracked import Tracked
from alerts.routing.resolver.crowding import Lane, Tally


class Crowding:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._tallies, self._begun = plan, defaultdict[Lane, Tally](Tally), set[Life]()

    def decide(self, alert: Tracked, now: datetime) -> None:
        """Once it has its incident. If anyone is left out, it notes who is not."""
        if not (hearing := self._plan.spreading(alert.sort, now)):
            return
        case, is_repeat, told, is_cut = hearing.case, alert.life in self._begun, {}, False
        if alert.life:
            self._begun.add(alert.life)
        for match in hearing.matches:
            lane = Lane(match.rule.pk or 0, case.severity, is_repeat, alert.withheld)
            names = frozenset[str]().union(*(one.below for one in match.recipients))
            told[lane.rule_id] = names - self._tallies[lane].full(case.asset_id, now)
            self._tallies[lane].note(case.asset_id, told[lane.rule_id], now)
            is_cut |= told[lane.rule_id] != names
        alert.told = told if is_cut else None
