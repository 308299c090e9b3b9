"""The first `apply` of a large file, beside the first release's on the same file."""

import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.files import write_configuration
from benchmarks.growth import empty
from benchmarks.measure import Bench, Figure, ours, seconds
from benchmarks.systems.tocsin import Embedded
from tests.support.instance import TOCSIN

RELEASE = "013fb00"
NOW, THEN = "The first `apply`, CPU s", f"The first `apply` in {RELEASE}, CPU s"
_ROOT = Path(__file__).parent.parent


@ours
def first_apply(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        file, release = Path(folder, "tocsin.yaml"), Path(folder, RELEASE)
        write_configuration(file, bench.sized(20_000))
        cpu, summary = _applied(bench, kind, _ROOT, file)
        yield Figure(NOW, [cpu], higher_is_better=False)
        if not _unpack(release):
            print(f"Leaving out the `apply` of {RELEASE}: git does not have that commit.", file=sys.stderr)
            return
        cpu, summary_then = _applied(bench, kind, release, file)
        if summary != summary_then:
            raise RuntimeError(f"The two did different things: {summary} and {summary_then}")
        yield Figure(THEN, [cpu], higher_is_better=False)


def _unpack(folder: Path) -> bool:
    archive = folder.with_suffix(".tar")
    git = ["git", "-C", str(_ROOT), "archive", "--output", str(archive), RELEASE]
    if not shutil.which("git") or subprocess.run(git, capture_output=True, check=False).returncode:
        return False
    shutil.unpack_archive(archive, folder)
    return True


def _applied(bench: Bench, kind: type[Embedded], code: Path, file: Path) -> tuple[float, str]:
    """The whole command's CPU time, with its start, and its last line."""
    with empty(bench, kind) as instance:
        environment, printed = instance.environment | {"PYTHONPATH": str(code)}, []

        def tocsin(*arguments: str) -> None:
            printed.append(
                subprocess.check_output([*TOCSIN, *arguments], env=environment, cwd=code, text=True)
            )

        tocsin("migrate")
        cpu = seconds(lambda: tocsin("apply", str(file)), clock=_cpu_of_commands)
    return cpu, printed[-1].splitlines()[-1]


def _cpu_of_commands() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
