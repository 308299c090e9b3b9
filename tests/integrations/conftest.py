import pytest

from tests.integrations.scene import Scene
from tests.support.instance import Instance


@pytest.fixture
def scene(tmp_path, http_receiver):
    with Instance(tmp_path / "tocsin") as tocsin:
        tocsin.sign_in()
        yield Scene(tocsin.serve(), http_receiver)
