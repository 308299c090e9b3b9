"""The mail's tables: one for failed runs and one for other alerts, each also as a CSV file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from channels.environments import marked
from channels.message import Item
from channels.spreadsheet import BYTE_ORDER_MARK, csv_lines, safe_cell
from channels.text import cut_error
from channels.wording import label, local_time

_CSV_ERRORS_BYTES = 3_000_000  # shared among the rows, so that no server refuses the mail for its size
_CELL_LIMIT = 30_000  # Excel takes 32,767 characters


@dataclass(frozen=True, slots=True)
class Table:
    filename: str
    columns: Sequence[str]
    cells: Callable[[Item, str], Sequence[str]]  # for every column but the last, which is the error

    def as_csv(self, items: Sequence[Item], timezone: str) -> str:
        rows = [self.columns]
        room = min(_CSV_ERRORS_BYTES // len(items), _CELL_LIMIT)
        for item in items:
            error = cut_error(item.summary, room)
            if len(error.encode(errors="ignore")) > 2 * room:
                error = cut_error(error, room // 2)
            rows.append([safe_cell(cell) for cell in (*self.cells(item, timezone), error)])
        return BYTE_ORDER_MARK + csv_lines(rows)


def _run_cells(item: Item, timezone: str) -> list[str]:
    assert item.run
    run = item.run
    times = [local_time(moment, timezone) for moment in (run.started_at, run.ended_at)]
    name = marked(item.asset.name, item.asset.environment)
    return [run.run_id, name, run.metadata_id, label(run.status), *times]


def _finding_cells(item: Item, timezone: str) -> list[str]:
    return [
        str(item.id),
        item.title,
        item.asset.name,
        label(item.severity),
        local_time(item.occurred_at, timezone),
    ]


# Both have the name second and the status fourth, which the HTML relies on.
RUNS = Table(
    "failed-jobs.csv",
    ("ID", "Workflow Name", "Metadata ID", "Status", "Start Date", "End Date", "Error"),
    _run_cells,
)
FINDINGS = Table("alerts.csv", ("ID", "Alert", "Asset", "Severity", "Time", "Details"), _finding_cells)
TABLES = (RUNS, FINDINGS)


def table_for(item: Item) -> Table:
    return RUNS if item.run else FINDINGS
