from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Path, Query, Router
from ninja.errors import HttpError
from pydantic import Field, create_model

from alerts.accounts.audit.actor import current_actor
from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.roles import Permission
from alerts.common.fields import Id
from alerts.incidents.alerts.models import Incident
from alerts.incidents.alerts.models.sorts import of_sorts
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.listing import asked_for, is_folded
from alerts.incidents.searching import during, incident_mentions
from alerts.insight.incident.markdown import as_markdown
from alerts.insight.incident.timeline import Entry, timeline_of
from alerts.web.api.answers import listed
from alerts.web.api.auth import Requires, token_of
from alerts.web.api.errors import REFUSALS, Refusal
from alerts.web.api.filters import Ids, Names, ProblemFilter, one_of
from alerts.web.api.paging import Page, Paging, slice_of
from alerts.web.incidents.answers import StoredIncident, WholeIncident, presented, whole
from alerts.web.incidents.work import BY_ROUTE, Work

router = Router(tags=["Incidents"])
_READERS, _OPERATORS = Requires(Permission.READ), Requires(Permission.ACKNOWLEDGE_ALERTS)


class IncidentFilter(ProblemFilter):
    assignee: Names = Field([], description="Users, by any of their names.")
    caused_by: Ids = Field([], description="Lists the followers of these incidents.")
    unasked: bool = Field(False, description="Also list what table monitors found and no rule asks for.")

    def spans_environments(self) -> bool:
        return bool(self.asset or self.caused_by)

    def of_any_workflow(self) -> QuerySet[Incident]:
        found = Incident.objects.filter(
            of_sorts(self.severity, self.kind),
            one_of(state=self.state, following__cause=self.caused_by),
            during("opened_at", "last_alert_at", self.since, self.until),
            incident_mentions(self.q) if self.q else Q(),
            Q() if self.unasked or self.caused_by or self.kind else asked_for(),
        )
        if self.assignee:
            holders = map(Directory().holder, self.assignee)
            found = found.filter(assignee__among=[user.pk for user in holders if isinstance(user, User)])
        return found


class Changed(Page[StoredIncident]):
    warning: str = Field(description="What the action could not do, such as telling the assignee.")


@router.get("/incidents", auth=_READERS, response={200: Page[StoredIncident], **REFUSALS})
def list_incidents(request: HttpRequest, query: Query[IncidentFilter]) -> HttpResponse:
    """Incidents, newest first. A follower is left out if its cause matches too."""
    regroup()
    incidents, assets = query.of_any_workflow(), query.assets()
    causes = incidents.filter(query.own_environment() if assets is None else Q(asset__in=assets))
    found, cursor = query.page(incidents.filter(~is_folded(causes)).values_list("id", named=True))
    return listed(presented([row.id for row in found]), cursor)


def _offer(route: str, work: type[Work]) -> None:
    """An action's two routes: for one incident, and for many."""
    is_optional = not any(field.is_required() for field in work.model_fields.values())
    body_of_one: Any = work | None if is_optional else work
    no_body: Any = None if is_optional else ...
    body_of_many: Any = create_model(
        f"{work.__name__}Many", __base__=work, ids=(list[Id], Field(max_length=5_000))
    )

    @router.post(
        f"/incidents/{route}",
        auth=_OPERATORS,
        response={200: Changed, 409: Refusal, **REFUSALS},
        operation_id=f"incidents_{route}",
        summary=f"{route.capitalize()}, for many",
        description="For all of them, or for none if one does not exist or is refused.",
        url_name=f"incidents_{route}",
    )
    def on_many(request: HttpRequest, body: body_of_many) -> HttpResponse:
        ids = list(dict.fromkeys(dict(body)["ids"]))
        if missing := set(ids) - set(Incident.objects.filter(id__among=ids).values_list("id", flat=True)):
            raise HttpError(404, f"There is no incident {min(missing)}")
        with _conflicts():
            warning = body.carry_out(ids, current_actor.get().name) or ""
        return listed(presented(ids), None, warning=warning)

    @router.post(
        f"/incidents/{{id}}/{route}",
        auth=_OPERATORS,
        response={200: WholeIncident, 409: Refusal, **REFUSALS},
        operation_id=f"incident_{route}",
        summary=route.capitalize(),
        description=work.__doc__,
        url_name=f"incident_{route}",
    )
    def on_one(request: HttpRequest, id: Path[Id], body: body_of_one = no_body) -> WholeIncident:
        regroup()
        asked, incident = body or work.model_validate({}), _existing(id)
        with _conflicts():
            asked.check_alone(incident)
            warning = asked.carry_out([id], current_actor.get().name) or ""
        return whole(incident, with_log=_may_see_log(request), warning=warning)


for _route, _work in BY_ROUTE.items():  # before `/incidents/{id}`, which would take their names for ids
    _offer(_route, _work)


@router.get("/incidents/{id}", auth=_READERS, response={200: WholeIncident, **REFUSALS})
def get_incident(request: HttpRequest, id: Path[Id]) -> WholeIncident:
    """One incident, with its cause, its impact, its followers and its timeline."""
    return whole(_existing(id), with_log=_may_see_log(request))


@router.get("/incidents/{id}/timeline", auth=_READERS, response={200: Page[Entry], **REFUSALS})
def list_timeline(request: HttpRequest, id: Path[Id], query: Query[Paging]) -> Page[Entry]:
    """An incident's timeline, oldest first."""
    entries, cursor = slice_of(timeline_of(_existing(id), with_log=_may_see_log(request)).entries, query)
    return Page[Entry](items=list(entries), next=cursor)


@router.get("/incidents/{id}/timeline.md", auth=_READERS, response={200: str, **REFUSALS})
def export_timeline(request: HttpRequest, id: Path[Id]) -> HttpResponse:
    """The incident and its timeline as Markdown, for a postmortem."""
    incident = _existing(id)
    text = as_markdown(incident, timeline_of(incident, with_log=_may_see_log(request)))
    return HttpResponse(text, content_type="text/markdown; charset=utf-8")


@contextmanager
def _conflicts() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise HttpError(409, error.messages[0]) from None


def _existing(pk: int) -> Incident:
    if not (incident := Incident.objects.filter(pk=pk).first()):
        raise HttpError(404, f"There is no incident {pk}")
    return incident


def _may_see_log(request: HttpRequest) -> bool:
    return token_of(request).can(Permission.VIEW_NOTIFICATION_LOGS)
