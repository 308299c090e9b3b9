from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Path, Query, Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import Id
from alerts.routing.escalation.models import Policy
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.rule_warnings import warnings_on
from alerts.routing.rules.editing import RuleError, StaleRuleError, delete_rule, save_rule
from alerts.routing.rules.models import Rule, written_template
from alerts.routing.rules.reading import PARTS_AS_TEXT, reading_of
from alerts.routing.rules.spec import PLAIN_KEYS, CustomTemplate, RuleSpec
from alerts.web.api.answers import listed
from alerts.web.api.auth import Requires
from alerts.web.api.errors import REFUSALS, InputProblem, InvalidInputError, Refusal, refusal
from alerts.web.api.paging import Page, Paging, page_of
from channels.message import Wording
from templates_app.models import SYSTEM_DEFAULT, SavedTemplate
from templates_app.vocabulary import template_warnings

router = Router(tags=["Rules"])
MAY_VIEW = Requires(Permission.VIEW_NOTIFICATIONS)
MAY_CHANGE = Requires(Permission.MANAGE_NOTIFICATIONS)


class RuleBody(RuleSpec):
    """The keys of a rule in the configuration file. What a read adds to them may be sent back."""

    version: int | None = Field(None, description="As it was read. If the rule has changed since: 409.")
    id: int | None = Field(None, description="Ignored.")
    sentence: str = Field("", description="Ignored.")
    warnings: list[str] = Field([], description="Ignored.")


class StoredRule(BaseModel):
    id: int
    name: str
    description: str
    active: bool
    sources: list[str]
    filters: list[dict[str, Any]]
    triggers: list[dict[str, list[str]]]
    destinations: list[dict[str, Any]]
    connect_timeout: float
    read_timeout: float
    template: dict[str, str] | str | None
    escalation: str | None
    version: int
    sentence: str
    warnings: list[str]


@router.get("/rules", auth=MAY_VIEW, response={200: Page[StoredRule], **REFUSALS})
def list_rules(request: HttpRequest, query: Query[Paging]) -> HttpResponse:
    """Rules, newest first."""
    found, cursor = page_of(_rows(), query)
    audience = Audience()
    return listed([_presented(row, audience) for row in found], cursor)


@router.post("/rules", auth=MAY_CHANGE, response={201: StoredRule, **REFUSALS})
def create_rule(request: HttpRequest, body: RuleBody) -> Status[StoredRule]:
    return Status(201, _saved(Rule(), body))


@router.get("/rules/{id}", auth=MAY_VIEW, response={200: StoredRule, **REFUSALS})
def get_rule(request: HttpRequest, id: Path[Id]) -> StoredRule:
    return _stored(id)


@router.put("/rules/{id}", auth=MAY_CHANGE, response={200: StoredRule, 409: Refusal, **REFUSALS})
def replace_rule(request: HttpRequest, id: Path[Id], body: RuleBody) -> StoredRule:
    """A key that is left out takes its default."""
    rule = get_object_or_404(Rule, pk=id)
    if body.version is not None:
        rule.stamp = body.version
    return _saved(rule, body)


@router.delete("/rules/{id}", auth=MAY_CHANGE, response={204: None, **REFUSALS})
def remove_rule(request: HttpRequest, id: Path[Id]) -> Status[None]:
    delete_rule(get_object_or_404(Rule, pk=id))
    return Status(204, None)


def _saved(rule: Rule, body: RuleBody) -> StoredRule:
    for name, value in (body.model_dump(include=set(PLAIN_KEYS)) | body.stored()).items():
        setattr(rule, name, value)
    rule.use_template(_template(body.template))
    rule.escalation = Policy.objects.filter(name=body.escalation).first()
    if body.escalation and not rule.escalation:
        raise refusal("escalation", f'There is no escalation policy "{body.escalation}"')
    try:
        save_rule(rule)
    except StaleRuleError:
        raise HttpError(409, "Someone else has changed the rule, so nothing was overwritten") from None
    except RuleError as invalid:
        problems = [
            InputProblem(field=".".join(map(str, path)), message=text) for path, text in invalid.faults
        ]
        raise InvalidInputError(problems) from None
    return _stored(rule.pk)


def _template(given: CustomTemplate | str | None) -> SavedTemplate | Wording | None:
    if isinstance(given, CustomTemplate):
        return Wording(given.subject, given.body)
    saved = SavedTemplate.objects.filter(name=given).first()
    if given and not saved and given.casefold() != SYSTEM_DEFAULT.casefold():
        raise refusal("template", f'There is no template "{given}"')
    return saved


def _stored(pk: int) -> StoredRule:
    return StoredRule(**_presented(get_object_or_404(_rows(), pk=pk), Audience()))


def _rows() -> QuerySet[Any]:
    own = ("id", *PLAIN_KEYS, "stamp")
    template = ("saved_template__name", "template_subject", "template_body")
    return Rule.objects.values_list(*own, *template, "escalation__name", *PARTS_AS_TEXT, named=True)


def _presented(row: Any, audience: Audience) -> dict[str, Any]:
    stored, parts, sentence = reading_of(*row[-len(PARTS_AS_TEXT) :])
    return {
        "id": row.id,
        "name": row.name,
        "description": row.description,
        "active": row.active,
        **stored,
        "connect_timeout": row.connect_timeout,
        "read_timeout": row.read_timeout,
        "template": written_template(row.saved_template__name, row.template_subject, row.template_body),
        "escalation": row.escalation__name,
        "version": row.stamp,
        "sentence": sentence,
        "warnings": [
            *(warning.message for warning in warnings_on(parts, audience)),
            *template_warnings(Wording(row.template_subject, row.template_body)),
        ],
    }
