import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Helper:
    signature: str
    description: str
    function: Callable[..., Any] | None = None  # None for the blocks that the language itself provides
    least: int = 1
    most: int | None = 1
    takes_run: bool = False
    takes_options: bool = False


HELPERS: dict[str, Helper] = {
    name: Helper(signature, description)
    for name, signature, description in [
        ("if", "#if value", 'Renders its body unless the value is missing, false, "", 0 or an empty list.'),
        ("unless", "#unless value", "Renders its body when if would not."),
        ("each", "#each list", "Renders its body for each item of a list or each value of an object."),
        ("with", "#with value", "Renders its body with the value's fields in reach."),
    ]
}


def helper(signature: str, description: str) -> Callable[[Function], Function]:
    """Register a function under the signature's first word.

    Its parameters are `run` and `options`, if it wants them, and then the template's arguments.
    """

    def register(function: Function) -> Function:
        parameters = inspect.signature(function).parameters
        arguments = [value for key, value in parameters.items() if key not in ("run", "options")]
        fixed = [argument for argument in arguments if argument.kind is not argument.VAR_POSITIONAL]
        HELPERS[signature.split()[0]] = Helper(
            signature,
            description,
            function,
            least=sum(argument.default is argument.empty for argument in fixed),
            most=len(fixed) if fixed == arguments else None,
            takes_run="run" in parameters,
            takes_options="options" in parameters,
        )
        return function

    return register
