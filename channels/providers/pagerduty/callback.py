"""PagerDuty's v3 webhooks (https://developer.pagerduty.com/docs/webhooks-overview)."""

import hmac
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from pydantic import AwareDatetime, BaseModel

from channels.message import Topic
from channels.text import cut, one_line

_ANSWERS = {"incident.acknowledged": Topic.ACKNOWLEDGED, "incident.resolved": Topic.RESOLVED}
# Each of these can end an acknowledgement, and the incident's status says whether it did.
_PAGES_AGAIN = {"incident.unacknowledged", "incident.escalated", "incident.reassigned", "incident.delegated"}


class _Reference(BaseModel):
    id: str = ""
    type: str = ""
    summary: str | None = None


class _Incident(BaseModel):
    id: str = ""
    status: str | None = None
    incident_key: str | None = None
    resolve_reason: _Reference | str | None = None


class _Event(BaseModel):
    event_type: str
    occurred_at: AwareDatetime
    agent: _Reference | None = None
    data: _Incident


class _Webhook(BaseModel):
    event: _Event


class Change(NamedTuple):
    topic: Topic  # what the incident has become; RAISED if it pages again
    at: datetime
    incident_id: str
    incident_key: str  # the dedup_key of the event that opened it, where PagerDuty gives it
    user_id: str
    by: str


def is_signed(body: bytes, headers: Mapping[str, str], secret: str) -> bool:
    """While a secret is being replaced, the header has a signature for each."""
    expected = f"v1={hmac.digest(secret.encode(), body, 'sha256').hex()}".encode()
    given = headers.get("X-PagerDuty-Signature", "").split(",")
    return bool(secret) and any(hmac.compare_digest(expected, one.strip().encode()) for one in given)


def read_change(body: bytes) -> Change | None:
    """Nothing for an event that is no answer. Raises pydantic's ValidationError."""
    event = _Webhook.model_validate_json(body).event
    incident, agent = event.data, event.agent or _Reference()
    is_person = agent.type in ("user", "user_reference")
    if topic := _ANSWERS.get(event.event_type):
        # An integration, such as Tocsin itself, the service's auto-resolution and a merge mend nothing.
        if (agent.type and not is_person) or _is_merged(incident):
            return None
    elif event.event_type in _PAGES_AGAIN and incident.status == "triggered":
        topic = Topic.RAISED
    else:
        return None
    name = cut(one_line(agent.summary or ""), 100) if is_person else ""
    by = f"{name} (PagerDuty)" if name else "PagerDuty"
    user_id = agent.id if is_person else ""
    return Change(topic, event.occurred_at, incident.id, incident.incident_key or "", user_id, by)


def _is_merged(incident: _Incident) -> bool:
    reason = incident.resolve_reason
    return isinstance(reason, _Reference) and reason.type == "merge_resolve_reason"
