import os
import shutil

from filelock import FileLock


def shared_folder(name, fill, tmp_path_factory):
    """Filled by the first test worker of this run that needs it. The others wait, and only read it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(folder.with_suffix(".lock")):
        if not folder.with_suffix(".filled").exists():
            shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
            fill(folder)
            folder.with_suffix(".filled").touch()
    return folder
