"""What every route asks of the parameters in its address, so that a mistyped filter cannot widen a list."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Any

from django.http import HttpRequest, HttpResponseBase, QueryDict
from ninja.operation import Operation

from alerts.accounts.roles import Permission
from alerts.web.api.auth import Requires
from alerts.web.api.body import MAX_PROBLEMS_SHOWN, problem_at
from alerts.web.api.errors import InputProblem, InvalidInputError

Run = Callable[..., HttpResponseBase]


def with_strict_parameters(run: Run) -> Run:
    """Wraps an operation's `run`. An empty value counts as none."""
    operation: Operation = run.__self__  # type: ignore[attr-defined]
    if _takes_reports(operation):  # refusing a report for what a tool adds to its address would lose an alert
        return run

    def strict(request: HttpRequest, **path: Any) -> HttpResponseBase:
        if request.META.get("QUERY_STRING"):
            given = QueryDict(mutable=True)
            for name, values in request.GET.lists():
                given.setlist(name, list(dict.fromkeys(value for value in values if value.strip())))
            if problems := list(_problems(operation, given))[:MAX_PROBLEMS_SHOWN]:
                refused_token = operation._run_checks(request)  # that answer comes first
                return refused_token or operation.api.on_exception(request, InvalidInputError(problems))
            for name in [name for name, values in given.lists() if not values]:
                del given[name]
            request.GET = given  # type: ignore[assignment]
        return run(request, **path)

    return strict


def _takes_reports(operation: Operation) -> bool:
    """With a reporter's token, or with a signature in place of one."""
    return not any(
        isinstance(auth, Requires) and auth.permission != Permission.REPORT
        for auth in operation.auth_callbacks
    )


def _problems(operation: Operation, given: QueryDict) -> Iterator[InputProblem]:
    known: list[str] = []
    lists: list[str] = []
    for model in operation.models:
        if model.__ninja_param_source__ == "query":
            known += getattr(model, "__ninja_flatten_map__", model.model_fields)
            lists += getattr(model, "__ninja_collection_fields__", [])
    for name, values in given.lists():
        if name not in known:
            yield unknown_parameter(name, known)
        elif len(values) > 1 and name not in lists:
            yield problem_at([name], "This parameter takes only one value")


def unknown_parameter(name: str, known: list[str]) -> InputProblem:
    close = get_close_matches(name[:100], known, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"This takes {', '.join(sorted(known)) or 'none'}."
    return problem_at([name], f'There is no parameter "{name[:100]}". {advice}')
