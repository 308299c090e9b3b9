"""Reading tables as people really save them. docs/importing-runs.md says what is accepted."""

from alerts.intake.files.options import Options, add_arguments
from alerts.intake.files.runs import read_runs
from alerts.intake.files.series import read_series
from alerts.intake.files.source import FileError

__all__ = ["FileError", "Options", "add_arguments", "read_runs", "read_series"]
