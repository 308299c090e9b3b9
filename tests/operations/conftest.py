import shutil

import pytest

from tests.support import operations as scene
from tests.support.instance import Instance
from tests.support.sharing import shared_folder


@pytest.fixture(scope="session")
def restored_home(tmp_path_factory):
    def restore(home):
        scene.restore_fixture(Instance(home, TOCSIN_ENCRYPTION_KEYS=scene.KEY))

    return shared_folder("restored", restore, tmp_path_factory)


@pytest.fixture
def installation(restored_home, tmp_path):
    shutil.copytree(restored_home, tmp_path / "home")
    (tmp_path / "home/encryption.key").write_text(scene.KEY)
    with Instance(tmp_path / "home") as instance:
        yield instance
