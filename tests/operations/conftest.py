import shutil

import pytest

from tests.support import operations as scene
from tests.support.instance import Instance


@pytest.fixture(scope="session")
def restored_home(tmp_path_factory):
    instance = Instance(tmp_path_factory.mktemp("restored"), TOCSIN_ENCRYPTION_KEYS=scene.KEY)
    scene.restore_fixture(instance)
    return instance.home


@pytest.fixture
def installation(restored_home, tmp_path):
    shutil.copytree(restored_home, tmp_path / "home")
    (tmp_path / "home/encryption.key").write_text(scene.KEY)
    with Instance(tmp_path / "home") as instance:
        yield instance
