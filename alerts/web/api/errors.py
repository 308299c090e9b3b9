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


REFUSALS = {frozenset({401, 403, 404, 413}): Refusal, 422: Invalid}
