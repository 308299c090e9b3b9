"""The API: its routers, and what its errors look like."""

import logging
import traceback

from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.openapi.docs import ABS_TPL_PATH, Swagger

from alerts.facts.catalog.reporter import OutsideLimitsError
from alerts.web.api.auth import TooFastError
from alerts.web.api.body import MAX_PROBLEMS_SHOWN, BodyParser, problem_at, too_big
from alerts.web.api.errors import Invalid, InvalidInputError
from alerts.web.api.parameters import with_strict_parameters

logger = logging.getLogger(__name__)


class OwnSwagger(Swagger):
    """With its scripts from this server. Ninja would use a CDN, as it is no installed app."""

    template_cdn = str(ABS_TPL_PATH / "swagger.html")


api = NinjaAPI(
    title="Tocsin",
    version="1",
    description="Send `Authorization: Bearer <token>`. A 2xx answer to a report means that it is on disk.",
    urls_namespace="api",
    parser=BodyParser(),
    docs=OwnSwagger(),
)
api.add_decorator(with_strict_parameters, mode="view")
api.add_router("", "alerts.web.workflows.api.router")
api.add_router("", "alerts.web.events.api.router")
api.add_router("", "alerts.web.assets.api.router")
api.add_router("", "alerts.web.monitors.api.router")
api.add_router("", "alerts.web.assets.workflows_api.router")
api.add_router("", "alerts.web.services.api.router")
api.add_router("", "alerts.web.smart.api.router")
api.add_router("", "alerts.web.dbt.api.router")
api.add_router("", "alerts.web.openlineage.api.router")
api.add_router("", "alerts.web.incidents.api.router")
api.add_router("", "alerts.web.alerts.api.router")
api.add_router("", "alerts.web.alerts.mutes_api.router")
api.add_router("", "alerts.web.check.api.router")
api.add_router("", "alerts.web.explain.api.router")
api.add_router("", "alerts.web.rules.api.router")
api.add_router("", "alerts.web.teams.api.router")
api.add_router("", "alerts.web.rotations.api.router")
api.add_router("", "config.operations.api.router")


@api.exception_handler(InvalidInputError)
def _invalid_input(request: HttpRequest, error: InvalidInputError) -> HttpResponse:
    return api.create_response(request, Invalid(detail=error.problems), status=422)


@api.exception_handler(ValidationError)
def _invalid_parameter(request: HttpRequest, error: ValidationError) -> HttpResponse:
    # Ninja's frames and errors refer to each other, and would hold the body until a garbage collection.
    traceback.clear_frames(error.__traceback__)
    problems = [
        # The last name: a wrong value in a list is found under its place there.
        problem_at([part for part in detail["loc"] if isinstance(part, str)][-1:], detail["msg"])
        for detail in error.errors[:MAX_PROBLEMS_SHOWN]
    ]
    return _invalid_input(request, InvalidInputError(problems))


@api.exception_handler(HttpError)
def _refusal(request: HttpRequest, error: HttpError) -> HttpResponse:
    # Ninja hides whatever the parser raises behind "Cannot parse request body".
    if error.status_code == 400 and isinstance(error.__cause__, InvalidInputError | HttpError):
        return api.on_exception(request, error.__cause__)
    return _answer(request, error.status_code, str(error))


@api.exception_handler(RequestDataTooBig)
def _too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return _refusal(request, too_big())


@api.exception_handler(AuthenticationError)
def _no_token(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    detail = "Send a valid token as `Authorization: Bearer <token>`. `tocsin create_token` makes one."
    return _answer(request, 401, detail, ("WWW-Authenticate", "Bearer"))


@api.exception_handler(OperationalError)
def _database_unavailable(request: HttpRequest, error: OperationalError) -> HttpResponse:
    logger.error("The database refused a request: %s", error)
    return _answer(request, 503, "The database is unavailable; send it again", ("Retry-After", "5"))


@api.exception_handler(OutsideLimitsError)
def _outside_limits(request: HttpRequest, error: OutsideLimitsError) -> HttpResponse:
    logger.warning("A report was refused: %s", error)  # some tools never show the answer
    return _answer(request, 403, str(error))


@api.exception_handler(TooFastError)
def _too_fast(request: HttpRequest, error: TooFastError) -> HttpResponse:
    return _answer(request, 429, str(error), ("Retry-After", str(error.wait)))


def _answer(request: HttpRequest, status: int, detail: str, *headers: tuple[str, str]) -> HttpResponse:
    response = api.create_response(request, {"detail": detail}, status=status)
    for name, value in headers:
        response[name] = value
    return response
