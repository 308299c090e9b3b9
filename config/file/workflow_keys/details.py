from collections.abc import Collection, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from alerts.accounts.audit.actor import current_actor
from alerts.common.fields import MAX_LINK
from alerts.common.lengths import MAX_NAME
from alerts.facts.catalog.changes import Author, Change, announce, changed_fields
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, Asset
from alerts.routing.people.warnings import warnings_on_people
from channels.message import Severity
from channels.text import clean
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.session import assign
from config.file.values import Line, OneOf, People, ReportedLine, ReportedNames
from config.file.workflow_keys.group import KeyGroup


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

    def apply(self, entries: Mapping[Asset, DetailKeys], draft: Draft) -> None:
        changed, news, author = [], [], Author(current_actor.get().name)
        for asset, entry in entries.items():
            keys, before = entry.model_fields_set, vars(asset).copy()
            given = ((field, getattr(entry, key)) for key, field in FIELDS.items() if key in keys)
            if values := {field: value for field, value in given if value != before[field]}:
                changed.append(asset)
                draft.tell(asset, assign(asset, values, {"url": "link"}))
                draft.catalog.change(asset, values)
                if not draft.is_first_seen(asset):
                    news.append(Change(asset.pk, asset.type, author, changed_fields(before, vars(asset))))
        if news:
            draft.later(partial(announce, news))
        draft.remarks.append(partial(warnings_on_people, changed))
        draft.outcome.notes += [
            f"{asset}: `channels` only names them for rules to use. To send its failures there, use `alerts`."
            for asset in changed
            if entries[asset].channels and asset.type in TYPES_WITH_SOURCE
        ]

    def tried(self, entries: Mapping[Asset, DetailKeys], draft: Draft) -> dict[int, dict[str, Any]]:
        self.apply(entries, draft)
        return self.export(entries)

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        # Through the entry, so that what a tool reported is spelt as `apply` would store it.
        return {
            asset.pk: DetailKeys.model_validate(given).model_dump(exclude_defaults=True)
            for asset in workflows
            if (given := {key: value for key, field in FIELDS.items() if (value := getattr(asset, field))})
        }
