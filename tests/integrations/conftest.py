import pytest

from tests.support.instance import Instance
from tests.support.integrations.scene import Scene


@pytest.fixture
def scene(tmp_path, http_receiver):
    with Instance(tmp_path / "tocsin") as tocsin:
        tocsin.sign_in()
        yield Scene(tocsin.serve(), http_receiver)
