"""`rediss://` against a real Redis, whose certificate names localhost and 127.0.0.1."""

import subprocess

import pytest
from django.core.exceptions import ImproperlyConfigured
from redis import Redis

from config.addresses import verifying_redis_url
from tests.support.certificates import certificate_file
from tests.support.instance import Instance
from tests.support.programs import find_program, free_port, is_listening, wait_until

pytestmark = pytest.mark.one_database


@pytest.fixture(scope="module")
def port():
    port, pem = free_port(), str(certificate_file())
    tls = ["--tls-port", str(port), "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
    command = [find_program("redis-server"), "--bind", "127.0.0.1", "127.0.0.2", "--port", "0", "--save", ""]
    with subprocess.Popen([*command, *tls], stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port), "Redis")
            yield port
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("address", "trusted", "verdict"),
    [
        ("127.0.0.1:{port}/0", False, "certificate verify failed"),
        ("127.0.0.1:{port}/0?ssl_cert_reqs=CERT_REQUIRED", False, "certificate verify failed"),
        ("127.0.0.2:{port}/0", True, "mismatch"),
        ("127.0.0.1:{port}/0", True, "Redis answers"),
        ("127.0.0.1:{port}/0?ssl_ca_certs={pem}", False, "Redis answers"),
        ("127.0.0.2:{port}/0?ssl_cert_reqs=none", False, "Redis answers"),
    ],
)
def test_the_certificate_and_the_host_name_are_verified(tmp_path, port, address, trusted, verdict):
    instance = Instance(tmp_path, REDIS_URL="rediss://" + address.format(port=port, pem=certificate_file()))
    if trusted:
        instance.environment["SSL_CERT_FILE"] = str(certificate_file())
    report = instance.migrated().command("doctor", check=False).stdout
    assert verdict in next(line for line in report.splitlines() if " broker " in line)


def test_a_worker_verifies_it_too(tmp_path, port):
    url = f"rediss://127.0.0.1:{port}/0"
    server = Redis.from_url(url, ssl_ca_certs=str(certificate_file()))
    with Instance(tmp_path, REDIS_URL=url).migrated() as instance:
        instance.start_worker("wary")
        wait_until(lambda: "certificate verify failed" in instance.output("wary"), "the refusal")
        assert not server.keys("_kombu*")

        instance.environment["SSL_CERT_FILE"] = str(certificate_file())
        instance.start_worker("trusting")
        assert wait_until(lambda: server.keys("_kombu*"), "the worker's queues")


def test_a_mistyped_demand_does_not_switch_verifying_off():
    with pytest.raises(ImproperlyConfigured, match="ssl_cert_reqs"):
        verifying_redis_url("rediss://127.0.0.1/0?ssl_cert_reqs=requierd")
