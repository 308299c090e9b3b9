"""Healthchecks' ping protocol. Its clients look for a refusal's first words, so those are its own."""

import logging

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import HttpError
from pydantic import TypeAdapter, ValidationError

from alerts.accounts.roles import Role
from alerts.common.fields import ErrorText
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.models import AssetType
from alerts.facts.catalog.reporter import OutsideLimitsError, Reporter
from alerts.intake.group_commit import GroupCommit
from alerts.intake.pings.pairing import Ping, Signal
from alerts.intake.pings.store import store_pings
from alerts.intake.pings.workflows import ListedWorkflows
from alerts.web.api.auth import TooFastError, admit, reporter_for, working_token
from alerts.web.api.body import start_of_body
from alerts.web.api.errors import InvalidInputError
from alerts.web.pages.access import public
from alerts.web.pings.address import PingPath, PingQuery, read_path
from alerts.web.pings.previews import is_preview
from channels.masking import mask

logger = logging.getLogger(__name__)

BODY_LIMIT = 100_000
_METHODS = ("GET", "HEAD", "POST", "PUT")
_HEADERS = {
    "Ping-Body-Limit": str(BODY_LIMIT),
    "Access-Control-Allow-Origin": "*",
    "Cache-Control": "no-store",  # or a proxy could answer the next ping by itself
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_ERROR_TEXT: TypeAdapter[str] = TypeAdapter(ErrorText)
_store = GroupCommit(store_pings)


@public
@csrf_exempt
def ping(request: HttpRequest, token: str, path: str) -> HttpResponse:
    if request.method not in _METHODS:  # a browser's OPTIONS, above all, is no ping
        return _answer(204 if request.method == "OPTIONS" else 405, "", Allow=", ".join(_METHODS))
    if is_preview(request):
        return _answer(200, "Ignored: this looks like a link preview.")
    try:
        return _take(request, token, path)
    except TooFastError as error:
        return _answer(429, f"rate limited: {error}", **{"Retry-After": str(error.wait)})
    except HttpError as error:
        return _answer(error.status_code, str(error))
    except OperationalError as error:
        logger.error("The database refused a ping: %s", error)
        return _answer(503, "The database is unavailable; send it again", **{"Retry-After": "5"})


def _take(request: HttpRequest, secret: str, path: str) -> HttpResponse:
    if not (token := working_token(secret)):
        raise HttpError(404, "not found: no such token. `tocsin create_token NAME --role ping` makes one.")
    try:
        if token.role != Role.PING:
            raise HttpError(403, "Only a token of the role ping is valid in a URL")
        admit(request, token)
        return _record(request, reporter_for(token), secret, path)
    except TooFastError:
        raise
    except HttpError as refusal:
        # A cron line seldom shows the answer to anyone.
        logger.warning('A ping with the token "%s" was refused: %s', token.name, refusal)
        raise


def _record(request: HttpRequest, reporter: Reporter, secret: str, path: str) -> HttpResponse:
    address, query = _read(request, path)
    wanted = AssetKey(query.workflow, query.source, AssetType.PIPELINE.value, query.environment)
    any_source = "source" not in query.model_fields_set
    # Usually it makes no difference whether the workflow is new, and a query is saved.
    must_know = query.create is False or address.may_be_a_slip or reporter.is_limited
    if must_know and not ListedWorkflows([wanted.name]).find(wanted, reporter, any_source):
        _ensure_may_create(wanted, address, query, reporter)
    text = _text(request, secret) if address.signal in (Signal.FAIL, Signal.LOG) else ""
    rid = str(query.rid or "")
    _store([Ping(wanted, address.signal, reporter, rid, text, address.exit_status, any_source)])
    # Also for a new workflow, where Healthchecks answers 201: every client takes 200, and some nothing else.
    return _answer(200, "OK")


def _read(request: HttpRequest, path: str) -> tuple[PingPath, PingQuery]:
    try:
        address = read_path(path)
        given = request.GET.dict() if request.META.get("QUERY_STRING") else {}
        return address, PingQuery.model_validate(given | {"workflow": address.workflow})
    except ValidationError as error:
        problem = error.errors()[0]
        what = "uuid" if problem["loc"] == ("rid",) else "url"
        raise HttpError(400, f"invalid {what} format: {problem['loc'][0]}: {problem['msg']}") from None
    except ValueError as error:
        raise HttpError(400, f"invalid url format: {error}") from None


def _ensure_may_create(wanted: AssetKey, address: PingPath, query: PingQuery, reporter: Reporter) -> None:
    try:
        reporter.ensure_may_report([wanted])
    except OutsideLimitsError as error:
        raise HttpError(403, str(error)) from None
    if address.may_be_a_slip:
        endings = "/start, /fail, /log or an exit status"
        raise HttpError(400, f'invalid url format: "{wanted.name}" is no workflow, with or without {endings}')
    if query.create is False:
        raise HttpError(404, f'not found: "{wanted.name}" is no workflow, and create=0 was given')


def _text(request: HttpRequest, secret: str) -> str:
    """Of a long body the end is kept, since that is where a job says why it failed."""
    try:
        body = start_of_body(request)
    except (InvalidInputError, OSError):  # a body that is broken or cut off must not cost the failure
        return ""
    if len(body) > BODY_LIMIT:
        body = body[-BODY_LIMIT:].split(b"\n", 1)[-1] or body[-BODY_LIMIT:]
    return _ERROR_TEXT.validate_python(mask(body.decode("utf-8-sig", errors="replace"), [secret]))


def _answer(status: int, text: str, **headers: str) -> HttpResponse:
    return HttpResponse(text, "text/plain; charset=utf-8", status=status, headers=_HEADERS | headers)
