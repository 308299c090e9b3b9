"""The routes behind the commands that reach a server. None reads the server's variables or files."""

from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.management import CommandError
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from ninja import Query, Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, ConfigDict, Field, create_model

from alerts.accounts.roles import Permission
from alerts.insight.explain.question import Question
from alerts.web.api.auth import Requires, reporter_of, token_of
from alerts.web.api.body import read_bytes
from alerts.web.api.errors import REFUSALS, InputProblem, InvalidInputError
from config.client.server import JSON_LINES
from config.file.problems import ConfigurationError
from config.operations.checking import check_failures
from config.operations.explaining import explanation_text
from config.operations.streaming import streamed
from deliveries.web_threads import BusyError, begin_long_request

# The rest of `config.file` is imported by the route that needs it, so that an idle server is without it.

router = Router(tags=["Configuration and commands"])
MAY_READ = Requires(Permission.READ)
MAY_MANAGE = Requires(Permission.MANAGE_WORKFLOW_ALERTS)
_LINES = {
    "responses": {
        200: {
            "description": "An object on each line, with `out`, `err` or `progress`. The last has `exit`.",
            "content": {JSON_LINES: {"schema": {"type": "string"}}},
        }
    }
}
_FILE = {"schema": {"type": "string", "format": "binary"}}


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # what is not UTF-8 is then refused with its line


class FileText(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `dry_run` must not apply the file

    text: str = Field(description="The YAML file.")


class ConfigurationFile(FileText):
    variables: dict[str, str] = Field({}, description="For ${NAME}. The server's own are never used.")
    dry_run: bool = False
    prune: bool = False
    markdown: bool = Field(False, description="Write `output` for a pull request.")


class ConfigurationChange(BaseModel):
    action: str = Field(description="created, changed or deleted.")
    kind: str
    name: str
    details: list[str]


class Printed(BaseModel):
    output: str = Field(description="What the command prints.")


class AppliedConfiguration(Printed):
    changes: list[ConfigurationChange]


class FileFault(InputProblem):
    line: int | None = None
    variable: str = Field("", description="The variable that is not set, if that is the fault.")


class FileFaults(BaseModel):
    detail: list[FileFault]


class ExportedConfiguration(BaseModel):
    text: str
    left_out: list[str] = Field(description="The sections that the token's role may not see.")


class VariableNames(BaseModel):
    items: list[str]


class ImportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: str = Field("the file", min_length=1, description="Only what messages call it.")
    environment: str = ""
    timezone: str | None = None
    date_order: str | None = None
    decimal_mark: str | None = None
    column: list[str] = []
    status: list[str] = []


_AS_TYPED: dict[str, Any] = dict.fromkeys(Question.model_fields, (str | None, None))
TypedQuestion: Any = create_model("TypedQuestion", **_AS_TYPED)


@router.get("/configuration", auth=MAY_READ, response={200: ExportedConfiguration, **REFUSALS})
def export_configuration(request: HttpRequest) -> ExportedConfiguration:
    """The configuration as a YAML file, with secrets as ${NAME}."""
    from config.file.exporting import export
    from config.file.rights import unseen
    from config.file.sections import SECTIONS

    left_out = unseen([section.key for section in SECTIONS], token_of(request).can)
    try:
        return ExportedConfiguration(text=export(without=left_out), left_out=left_out)
    except CommandError as error:
        raise InvalidInputError([InputProblem(message=str(error))]) from None


@router.post(
    "/configuration", auth=MAY_MANAGE, response={200: AppliedConfiguration, **REFUSALS, 422: FileFaults}
)
def apply_configuration(request: HttpRequest, file: ConfigurationFile) -> Any:
    """Make the configuration match a file: all of it, or none. Each section takes its pages' role."""
    from config.operations.applying import apply_file

    can = token_of(request).can
    try:
        if file.dry_run:  # which has a backtest
            begin_long_request()
        report = apply_file(_as_bytes(file.text), file.variables, can, dry_run=file.dry_run, prune=file.prune)
    except PermissionDenied as denied:
        raise HttpError(403, str(denied)) from None
    except BusyError as busy:
        raise HttpError(503, str(busy)) from None
    except ConfigurationError as refusal:
        faults = [FileFault(field="text", **problem._asdict()) for problem in refusal.problems]
        return Status(422, FileFaults(detail=faults))
    changes = [
        ConfigurationChange(action=verb, kind=noun, name=name, details=details)
        for (verb, noun, name), details in report.outcome.changes.items()
    ]
    return AppliedConfiguration(output=report.printed(markdown=file.markdown), changes=changes)


@router.post("/configuration/variables", auth=MAY_MANAGE, response={200: VariableNames, **REFUSALS})
def name_variables(request: HttpRequest, file: FileText) -> VariableNames:
    """The variables that a file's values name, without those in comments. None, if it is not YAML."""
    from config.file.document import Document

    try:
        return VariableNames(items=sorted(Document(_as_bytes(file.text), {}).variables))
    except ConfigurationError:
        return VariableNames(items=[])


@router.get("/configuration/schema", auth=MAY_READ, response={200: dict[str, Any], **REFUSALS})
def get_configuration_schema(request: HttpRequest) -> HttpResponse:
    """The file's JSON Schema, for editors."""
    from config.file.schema import json_schema

    return HttpResponse(json_schema(), content_type="application/json")


@router.get("/commands/explain", auth=MAY_READ, response={200: Printed, **REFUSALS})
def run_explain(request: HttpRequest, question: Query[TypedQuestion]) -> Printed:
    """The answer of `/explain`, as `tocsin explain` prints it."""
    try:
        return Printed(output=explanation_text(dict(question), token_of(request).can))
    except CommandError as error:
        raise InvalidInputError([InputProblem(message=str(error))]) from None
    except PermissionDenied as denied:
        raise HttpError(403, str(denied)) from None


@router.post("/commands/check_failures", auth=MAY_MANAGE, response=REFUSALS, openapi_extra=_LINES)
def run_check_failures(request: HttpRequest) -> StreamingHttpResponse:
    """Run a failure check, wait for each message's first attempt, and print a summary."""
    return streamed(partial(check_failures, started_by=f"token {token_of(request).name}"))


@router.post(
    "/commands/import_runs",
    auth=Requires(Permission.REPORT),
    response=REFUSALS,
    openapi_extra=_LINES | {"requestBody": {"content": {"text/csv": _FILE}}},
)
def run_import_runs(request: HttpRequest, options: Query[ImportOptions]) -> StreamingHttpResponse:
    """Load runs from a CSV or JSON Lines file. All of it is checked before any of it is stored."""
    from config.operations.importing import import_upload

    # Taken away, so that the usual limit holds for the body as it was sent. It is unzipped to a file.
    is_zipped = request.META.pop("HTTP_CONTENT_ENCODING", "").lower() == "gzip"
    body, reporter = read_bytes(request), reporter_of(request)
    return streamed(lambda terminal: import_upload(terminal, body, is_zipped, dict(options), reporter))
