from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from alerts.accounts.audit.actor import current_actor
from alerts.common.fields import MAX_LINK
from alerts.common.lengths import MAX_NAME
from alerts.facts.catalog.changes import WATCHED, Author, Change, announce, changed_fields
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, Asset
from alerts.routing.people.warnings import warnings_on_people
from channels.message import Severity
from channels.text import clean
from config.file.asset_names import noun_of
from config.file.entry import Entry
from config.file.session import Session, assign
from config.file.values import Line, OneOf, People, ReportedLine, ReportedNames
from config.file.workflow_keys.group import KeyGroup, tell
from deliveries.db.sql import update_rows


def _web_address(link: str) -> str:
    if link and not link.lower().startswith(("http://", "https://")):
        raise ValueError("A link starts with https:// or http://")
    return link


class DetailKeys(Entry):
    display_name: Annotated[Line, Field(max_length=MAX_NAME)] = ""
    description: Annotated[str, AfterValidator(clean)] = ""
    link: Annotated[Line, Field(max_length=MAX_LINK), AfterValidator(_web_address)] = ""
    runbook: Annotated[str, AfterValidator(clean)] = ""
    """What to do when it fails: a link or a short text."""
    severity: Annotated[str, OneOf("severity", lambda: [*Severity.choices, ("", "")])] = ""
    """Of its failed and missed runs and its failed builds. Critical if it has none."""
    domain: Annotated[ReportedLine, Field(max_length=200)] = ""
    tags: ReportedNames = []
    owners: People = []
    """Email addresses and team names, like followers, assignees and mentions."""
    followers: People = []
    assignees: People = []
    mentions: People = []
    channels: ReportedNames = []
    """Names of channels for rules to use. They send nothing by themselves."""


FIELDS = {key: "url" if key == "link" else key for key in DetailKeys.model_fields}


class Details(KeyGroup[DetailKeys]):
    """Tools report these too, so a key left out always stays as it is."""

    keys = DetailKeys

    def apply(self, entries: Mapping[Asset, DetailKeys], session: Session) -> None:
        changed, news, author = [], [], Author(current_actor.get().name)
        for asset, entry in entries.items():
            values = {FIELDS[key]: value for key, value in entry.given(*FIELDS).items()}
            before = {name: getattr(asset, name) for name in WATCHED}
            if details := assign(asset, values, {"url": "link"}):
                changed.append(asset)
                tell(session, asset, details)
                if not session.is_new(noun_of(asset), str(asset)):
                    news.append(Change(asset.pk, asset.type, author, changed_fields(before, vars(asset))))
        announce(news)
        fields = ["id", *FIELDS.values()]
        update_rows(Asset, fields, [[getattr(asset, field) for field in fields] for asset in changed])
        session.outcome.notes += warnings_on_people(changed)
        session.outcome.notes += [
            f"{asset}: `channels` only names them for rules to use. To send its failures there, use `alerts`."
            for asset in changed
            if asset.type in TYPES_WITH_SOURCE and entries[asset].channels
        ]

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        # Through the entry, so that what a tool reported is spelt as `apply` would store it.
        return {
            asset.pk: DetailKeys.model_validate(given).model_dump(exclude_defaults=True)
            for asset in workflows
            if (given := {key: value for key, field in FIELDS.items() if (value := getattr(asset, field))})
        }
