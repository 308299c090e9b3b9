import pytest

from tests.support.instance import Instance
from tests.support.receivers import SmtpReceiver


@pytest.fixture
def mail_server():
    with SmtpReceiver() as receiver:
        yield receiver


@pytest.fixture
def embedded(tmp_path, mail_server):
    with Instance(tmp_path, EMAIL_URL=mail_server.url) as instance:
        yield instance


@pytest.fixture
def production(tmp_path, mail_server, postgres, redis):
    with Instance(
        tmp_path, EMAIL_URL=mail_server.url, DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url
    ) as instance:
        yield instance
