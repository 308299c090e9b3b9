"""Reporting a run from inside a Python job."""

from __future__ import annotations

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from copy import copy
from datetime import date, datetime, timezone
from functools import wraps
from typing import Any, TypeVar, cast

from config.client.output import TAIL_BYTES, last_lines
from config.client.reporting import Reporting, sparing_the_job
from config.client.words import SEVERITIES

Function = TypeVar("Function", bound=Callable[..., Any])


class monitor:  # noqa: N801 (it is used as `open` and `suppress` are)
    """Report a block, or each call of a function, as a run. The options are those of `tocsin run`.

    An exception is the run's error, and goes on unchanged. Reporting itself never raises.
    """

    def __init__(
        self,
        workflow: str,
        *,
        source: str | None = None,
        environment: str | None = None,
        owners: str | Iterable[str] = (),
        tags: str | Iterable[str] = (),
        severity: str | None = None,
        run_id: object = None,
        attempt: int | None = None,
        partition: str | int | date | None = None,
        metadata_id: object = None,
        url: str | None = None,
    ) -> None:
        if not (isinstance(workflow, str) and workflow.strip()):
            raise ValueError('Name the workflow, as in @tocsin.monitor("load_orders")')
        if severity and severity.lower() not in SEVERITIES:
            raise ValueError(f"severity must be one of {', '.join(SEVERITIES)}")
        references = {"run_id": run_id, "partition": partition, "metadata_id": metadata_id}
        self._fields = {
            "workflow": workflow,
            "source": source,
            "environment": environment,
            "owners": _names(owners),
            "tags": _names(tags),
            "severity": severity and severity.lower(),
            "attempt": attempt,
            "url": url,
            **{name: str(value) for name, value in references.items() if value is not None},
        }
        self._running: Reporting | None = None

    def __enter__(self) -> None:
        if self._running:
            raise RuntimeError("This monitor's block is still running. Call tocsin.monitor() for each block.")
        with sparing_the_job():
            reporting = Reporting(self._fields, datetime.now(timezone.utc))
            reporting.start()
            self._running = reporting

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        reporting, self._running = self._running, None
        if reporting:
            with sparing_the_job():
                ended_at = datetime.now(timezone.utc)
                reporting.join()  # it may still be loading modules that masking needs too
                status, text = _ending(error)
                reporting.finish(status, ended_at, text)

    async def __aenter__(self) -> None:
        self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        import asyncio

        await asyncio.to_thread(self.__exit__, kind, error, trace)  # a slow server must not hold up the loop

    def __call__(self, function: Function) -> Function:
        if inspect.isasyncgenfunction(function):
            raise TypeError("In an asynchronous generator, use `async with tocsin.monitor(...)`.")

        def call(*args: Any, **kwargs: Any) -> Any:
            with copy(self):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            with copy(self):
                return (yield from function(*args, **kwargs))

        async def wait_for(*args: Any, **kwargs: Any) -> Any:
            async with copy(self):
                return await function(*args, **kwargs)

        # Calling these only starts their work, and would always look like a success.
        if inspect.iscoroutinefunction(function):
            return cast("Function", wraps(function)(wait_for))
        return cast("Function", wraps(function)(generate if inspect.isgeneratorfunction(function) else call))


def _names(given: str | Iterable[str]) -> list[str]:
    return [name for name in ([given] if isinstance(given, str) else given or ()) if name]


def _ending(error: BaseException | None) -> tuple[str, str]:
    if error is None or isinstance(error, GeneratorExit):
        return "successful", ""
    if isinstance(error, SystemExit):
        if error.code in (None, 0):
            return "successful", ""
        text = f"Exited with status {error.code}" if isinstance(error.code, int) else str(error.code)
    elif isinstance(error, (KeyboardInterrupt, getattr(sys.modules.get("asyncio"), "CancelledError", ()))):
        return "aborted", f"Stopped by {type(error).__name__}"
    else:
        text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    from config.client.masking import prepare_masking

    prepare_masking()
    return "failed", last_lines(text.encode(errors="replace")[-TAIL_BYTES:])
