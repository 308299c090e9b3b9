"""Run expectations in the API, spelt as in the configuration file."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from alerts.common.durations import spell_duration
from alerts.common.fields import Name, OptionalName
from alerts.detection.expectations.configure import terms_of
from alerts.detection.expectations.models import TERM_KEYS, Terms, spelt_terms
from alerts.web.api.errors import ensure_valid
from alerts.web.expectations.forms import TermsForm
from deliveries.days_off import MAX_HOLIDAYS


class Expectations(BaseModel):
    model_config = ConfigDict(extra="forbid")

    schedule: OptionalName = Field("", description="A cron expression, or an interval such as every 15m.")
    timezone: Name = Terms().timezone
    holidays: Annotated[list[Name], Field(max_length=MAX_HOLIDAYS)] = Field(
        [], description="Countries, regions and dates, such as IT, US-CA or 2027-12-24."
    )
    grace: Name = spell_duration(Terms().grace)
    longest_duration: OptionalName = ""
    shortest_duration: OptionalName = ""
    paused: bool = False

    def terms(self) -> Terms:
        form = TermsForm({field: getattr(self, key) for field, key in TERM_KEYS.items()})
        ensure_valid(form, TERM_KEYS)
        return Terms(**form.cleaned_data)


def presented_expectations(asset_ids: Collection[int]) -> dict[int, dict[str, Any]]:
    return {pk: spelt_terms(terms) for pk, terms in terms_of(asset_ids).items()}
