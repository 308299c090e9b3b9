import platformdirs
import pytest
from dotenv import dotenv_values

from config.client.environment import client_settings
from config.home import data_folder

FILE = """\ufeffA=plain
export B = spaced out   # a remark
C="two\\nlines \\"quoted\\" \\d" # a remark
D='kept $A \\n # \\' too'
# E=commented
F=a#b=c
G="runs over
H=two lines"
not a setting
I=
J= # empty
A=again\r
  K=http://example.com/?a=1&b='2'
"""


def test_a_dotenv_file_is_read_as_python_dotenv_reads_it(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(FILE, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", {"TOCSIN_HOME": str(tmp_path / "home")})
    expected = dotenv_values(".env", interpolate=False, encoding="utf-8-sig")
    assert set(expected) == set("ABCDFGIJK")
    assert client_settings() == {**expected, "TOCSIN_HOME": str(tmp_path / "home")}


@pytest.mark.parametrize("chosen", ["", "/srv/data", "relative"])
def test_the_data_folder_is_the_platforms_usual_one(monkeypatch, chosen):
    monkeypatch.setenv("XDG_DATA_HOME", chosen)
    assert data_folder("") == platformdirs.user_data_path("tocsin").resolve()
