import subprocess
import sys
import zipfile

from tests.support.programs import ROOT

PACKAGES = ("alerts", "channels", "config", "deliveries", "templates_app", "tocsin")


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*"))
    assert shipped == {
        p.relative_to(ROOT).as_posix() for p in files if p.is_file() and "__pycache__" not in p.parts
    }
