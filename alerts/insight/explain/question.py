"""What is asked about, and finding it. The page, the API and the command all come through here."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Self

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, F, OuterRef, Q, Window
from django.db.models.functions import RowNumber
from pydantic import BaseModel, Field, model_validator

from alerts.accounts.people.names import is_address
from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION, Environment
from alerts.common.fields import Id, OptionalName
from alerts.facts.catalog.models import CHECK_TYPES, WORKFLOW_TYPES, Asset, AssetType
from alerts.facts.events.models import BAD, Event
from alerts.facts.workflows.models import Build, Run, Step
from alerts.incidents.alerts.models import MONITOR_KINDS, Alert
from alerts.insight.explain.chain import Whom, clock
from channels.models import Channel

_RUNS_COMPARED = 500
MAX_RESULTS = 10


class NotReportedError(Exception):
    """Its message is shown as the answer."""


class UnknownChannelError(Exception):
    pass


class Question(BaseModel):
    alert: Id | None = None
    event: Id | None = None
    workflow: OptionalName = Field("", description="A workflow's name, or a table's or any other asset's.")
    source: OptionalName = ""
    environment: Environment = PRODUCTION
    run: OptionalName = Field("", description="The run's id. By default, the workflow's latest run.")
    attempt: int | None = Field(None, ge=0, lt=2**31, description="By default, the last.")
    person: OptionalName = Field("", description="An email address.")
    channel: OptionalName = Field("", description="A channel's name.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if [self.alert is not None, self.event is not None, bool(self.workflow)].count(True) != 1:
            raise ValueError("Ask about one alert, one event or one workflow")
        if self.person and not is_address(self.person):
            raise ValueError(f'"{self.person}" is not an email address')
        return self

    def whom(self, can: Callable[[Permission], bool], own_address: str = "") -> Whom:
        address = self.person.lower()
        if self.channel or address not in ("", own_address):
            for permission in (Permission.VIEW_NOTIFICATIONS, Permission.VIEW_NOTIFICATION_LOGS):
                if not can(permission):
                    raise PermissionDenied(f"Asking about others needs the permission {permission.label}.")
        if not self.channel:
            return Whom(address, None, address or "anyone")
        ids = dict(Channel.with_built_in.values_list("name", "id"))
        if self.channel not in ids:
            raise UnknownChannelError(f'There is no channel "{self.channel}".{_nearest(self.channel, ids)}')
        label = f'the channel "{self.channel}"'
        return Whom(address, ids[self.channel], f"{address} through {label}" if address else label)

    def facts(self) -> Sequence[Alert | Event | Run | Step]:
        if self.workflow:
            return self._by_name()
        found: Alert | Event | None
        if self.alert is not None:
            found, name = Alert.objects.filter(pk=self.alert).first(), f"alert {self.alert}"
        else:
            found, name = Event.objects.filter(id=self.event or 0).first(), f"event {self.event}"
        if found is None:
            raise NotReportedError(f"There is no {name}.")
        return [found]

    def _by_name(self) -> Sequence[Alert | Event | Run | Step]:
        """A workflow goes before a table of the same name, unless only the table has anything to tell."""
        namesakes = list(Asset.objects.filter(name=self.workflow))
        named = [asset for asset in namesakes if asset.environment == self.environment]
        if namesakes and not named:
            others = ", ".join(sorted({asset.environment for asset in namesakes})[:MAX_RESULTS])
            raise NotReportedError(
                f'"{self.workflow}" was not reported in {self.environment}, only in: {others}.'
            )
        if not named:
            nearest = _nearest(
                self.workflow, Asset.objects.exclude(type__in=CHECK_TYPES).values_list("name", flat=True)
            )
            raise NotReportedError(f'Nothing called "{self.workflow}" was reported.{nearest}')
        workflows = [asset for asset in named if asset.type in WORKFLOW_TYPES]
        if workflows and (self.run or self.source or Run.objects.filter(asset__in=workflows).exists()):
            return [self._run(workflows)]
        if (step := _unbuilt(named)) is not None:
            return [step, *(event for event in _latest_results(named) if event.status in BAD)]
        monitored = Alert.objects.unresolved().filter(asset__in=named, kind__in=MONITOR_KINDS)
        if standing := list(monitored.order_by("-id")[:MAX_RESULTS]):
            return [*standing, *filter(_is_notable, _latest_results(named))]
        if found := _latest_results(named) or Alert.objects.filter(asset__in=named).order_by("-id")[:1]:
            return list(found)
        what = "run" if workflows else "result or alert"
        raise NotReportedError(f'No {what} of "{self.workflow}" was reported.')

    def _run(self, named: list[Asset]) -> Run:
        if not (ids := [asset.pk for asset in named if self.source in ("", asset.source)]):
            known = ", ".join(map(str, named))
            raise NotReportedError(f'"{self.source}" has not reported "{self.workflow}". There is {known}.')
        runs = Run.objects.filter(asset__among=ids).order_by("-at", "-id")
        if (latest := runs.first()) is None:
            raise NotReportedError(f'No run of "{self.workflow}" was reported.')
        run_id = self.run or latest.run_id
        attempts = runs.filter(run_id=run_id).order_by("-attempt", "-at")
        if (last := attempts.first()) is None:
            nearest = _nearest(run_id, runs.values_list("run_id", flat=True)[:_RUNS_COMPARED])
            raise NotReportedError(
                f'No run "{run_id}" of "{self.workflow}" was reported.{nearest} '
                f'Its latest is "{latest.run_id}", of {clock(latest.at)}.'
            )
        if self.attempt is None:
            return last
        if (run := attempts.filter(attempt=self.attempt).first()) is None:
            raise NotReportedError(f"No attempt {self.attempt} was reported. The last is {last.attempt}.")
        return run


def _unbuilt(assets: list[Asset]) -> Step | None:
    """The step that last failed to build the table, or was skipped, unless it has been built since."""
    tried = Build.objects.filter(asset=OuterRef("asset"))
    steps = Step.objects.filter(Exists(tried), asset__in=assets, asset__type=AssetType.TABLE)
    steps = steps.filter(~Exists(tried.filter(built_at__gt=OuterRef("run__at"))))
    return steps.select_related("run", "asset").order_by("-run__at", "id").first()


def _latest_results(assets: list[Asset]) -> list[Event]:
    """Of each check's latest event, the notable ones. If there are none, the newest."""
    place = Window(RowNumber(), partition_by=[F("asset"), F("type")], order_by=["-at", "-id"])
    events = Event.objects.filter(Q(asset__in=assets) | Q(table__in=assets)).alias(place=place)
    latest: list[Event] = list(events.filter(place=1).order_by("-at", "-id"))
    return list(filter(_is_notable, latest))[:MAX_RESULTS] or latest[:1]


def _is_notable(event: Event) -> bool:
    """A failed check, changed columns, or a change of details that a rule asks for."""
    return event.status in BAD or bool(event.changes)


def _nearest(name: str, names: Iterable[str]) -> str:
    spelled = {known.casefold(): known for known in names}
    close = get_close_matches(name.casefold(), spelled, n=1)
    return f' The nearest name is "{spelled[close[0]]}".' if close else ""
