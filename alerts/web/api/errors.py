from collections.abc import Mapping

from django.forms import BaseForm
from pydantic import BaseModel


class InputProblem(BaseModel):
    index: int | None = None  # the item's place in the list, from 0
    field: str = ""
    message: str


class Invalid(BaseModel):
    detail: list[InputProblem]


class Refusal(BaseModel):
    detail: str


class InvalidInputError(Exception):
    """Answered with 422."""

    def __init__(self, problems: list[InputProblem]) -> None:
        self.problems = problems


def refusal(field: str, message: str) -> InvalidInputError:
    return InvalidInputError([InputProblem(field=field, message=message)])


def ensure_valid(form: BaseForm, spelled: Mapping[str, str] | None = None) -> None:
    """A page's form checks a body. `spelled` gives the body's name for a field that has another."""
    names = {"__all__": "", **(spelled or {})}
    if not form.is_valid():
        raise InvalidInputError(
            [
                InputProblem(field=names.get(field, field), message=" ".join(map(str, messages)))
                for field, messages in form.errors.items()
            ]
        )


REFUSALS = {frozenset({401, 403, 404, 413}): Refusal, 422: Invalid}
