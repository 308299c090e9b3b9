"""A run as a tool reports it."""

import re
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter

from alerts.intake.fields import ErrorText, Link, Name, OptionalName, OptionalTime, Source
from alerts.workflows.models import MAX_RUN_ID, RunStatus

_SYNONYMS = {
    RunStatus.PENDING: "queued scheduled waiting notstarted submitted",
    RunStatus.RUNNING: "started starting start inprogress",
    RunStatus.SUCCESSFUL: "success succeeded complete completed ok passed pass done finished",
    RunStatus.SKIPPED: "skip",
    RunStatus.FAILED: "fail failure error errored crashed timeout timedout",
    RunStatus.ABORTED: "abort cancelled canceled killed stopped terminated",
    RunStatus.RUNNING_ERROR: "",
    RunStatus.PARTIAL_SUCCESS: "partial partiallysuccessful partiallysucceeded",
}
_STATUS_BY_WORD = {
    word: status for status, words in _SYNONYMS.items() for word in [status.replace("_", ""), *words.split()]
}


@lru_cache(maxsize=256)
def _status_named(word: str) -> RunStatus:
    try:
        return _STATUS_BY_WORD[re.sub(r"[\s_-]", "", word.lower())]
    except KeyError:
        raise ValueError(f"{word[:40]!a} is not one of {', '.join(RunStatus.values)}") from None


def _status(value: Any) -> Any:
    return _status_named(value) if isinstance(value, str) else value


class RunReport(BaseModel):
    workflow: Name
    run_id: Annotated[Name, Field(max_length=MAX_RUN_ID)]
    status: Annotated[RunStatus, BeforeValidator(_status)] = Field(
        description="Any letter case, and the usual synonyms such as `success`, `error` and `cancelled`."
    )
    source: Source = "default"
    type: Literal["pipeline", "ingestion_pipeline"] = "pipeline"
    attempt: Annotated[
        int, Field(ge=0, le=1_000_000), BeforeValidator(lambda n: 1 if n in (None, "") else n)
    ] = 1
    will_retry: bool = Field(False, description="The orchestrator will try again, so this is no failure.")
    started_at: OptionalTime = None
    ended_at: OptionalTime = Field(None, description="By default, when the run is first reported as ended.")
    error: ErrorText = ""
    metadata_id: OptionalName = ""
    url: Link = ""


RUN_REPORTS = TypeAdapter(list[RunReport])
