"""The systems that are compared, each behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, NamedTuple, Self

import psutil

from tests.support.instance import Instance
from tests.support.servers import Postgres

Run = dict[str, Any]


class Setup(NamedTuple):
    webhooks: Mapping[str, str] = {}  # by workflow
    immediate: bool = False
    extra: Mapping[str, Any] = {}  # further sections of Tocsin's configuration file


class System(ABC):
    name: ClassVar[str]
    list_size: ClassVar[int] = 500  # the most reports that it is sent in one request
    storm_clients: ClassVar[int] = 4

    def __init__(self, postgres: Postgres, setup: Setup) -> None:
        self.postgres = postgres
        self.setup = setup
        self.stack = ExitStack()
        self.folder = Path(self.stack.enter_context(TemporaryDirectory()))
        self.instance = self.stack.enter_context(Instance(self.folder))
        self.port: int = self.instance.port

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stack.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def memory(self) -> float:
        """Proportional set size in MB over its processes, without the database and the broker."""
        parents = [psutil.Process(process.pid) for process in self.instance.processes.values()]
        family = [member for parent in parents for member in (parent, *parent.children(recursive=True))]
        return sum(process.memory_full_info().pss for process in family) / 1e6

    def start_check(self) -> None:  # noqa: B027
        """Only Tocsin has a check."""

    def is_settled(self) -> bool:
        """Whether every accepted report has been judged."""
        return True

    def commits(self) -> int | None:
        """Writing transactions so far, where the database counts them."""
        return None

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def request(self, runs: Sequence[Run]) -> bytes: ...

    @abstractmethod
    def alerts_recorded(self) -> int: ...

    @abstractmethod
    def run_ids_in(self, message: Any) -> list[str]: ...
