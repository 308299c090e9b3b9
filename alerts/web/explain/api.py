from datetime import datetime

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.absolute_urls import absolute
from alerts.insight.explain.chain import Conclusion, Explanation
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question, UnknownChannelError
from alerts.web.api.auth import Requires, token_of
from alerts.web.api.errors import REFUSALS, refusal

router = Router(tags=["Delivery"])


class ChainLink(BaseModel):
    at: datetime | None
    stage: str
    text: str
    by_today: bool = Field(description="Judged by the asset's owners, domain and tags of today.")


class FixOut(BaseModel):
    label: str
    url: str


class ExplanationOut(BaseModel):
    title: str
    alert: int | None
    incident: int | None
    outcome: Conclusion
    answer: str
    because: str
    fixes: list[FixOut] = Field(description="The pages on which to change what stood in the way.")
    chain: list[ChainLink]

    @classmethod
    def of(cls, explanation: Explanation) -> "ExplanationOut":
        outcome, because, _, fixes = explanation.answer
        return cls(
            title=explanation.title,
            alert=explanation.alert_id,
            incident=explanation.incident_id,
            outcome=outcome,
            answer=outcome.label,
            because=because,
            fixes=[FixOut(label=label, url=absolute(url)) for label, url in fixes],
            chain=[ChainLink(**link._asdict()) for link in explanation.chain],
        )


class Explanations(BaseModel):
    items: list[ExplanationOut]


@router.get("/explain", auth=Requires(Permission.READ), response={200: Explanations, **REFUSALS})
def explain_delivery(request: HttpRequest, question: Query[Question]) -> Explanations:
    """Why a person, a channel or anyone was or was not told of an alert, an event or a workflow's run."""
    try:
        _, found = explain(question, token_of(request).can)
    except UnknownChannelError as unknown:
        raise refusal("channel", str(unknown)) from None
    except PermissionDenied as denied:
        raise HttpError(403, str(denied)) from None
    return Explanations(items=list(map(ExplanationOut.of, found)))
