from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from config.client import report_dbt
from config.client.reporter import ReportSender
from config.client.server import Report, Server
from config.client.spool import Spool
from tests.support.programs import free_port, wait_until

PATIENT = timedelta(seconds=60)
ACCEPTED = {"accepted": 1}


@pytest.fixture
def reporter(server, tmp_path):
    def reporter(url=server.url, token="secret"):
        return ReportSender(Server(url, token), Spool(tmp_path / "home", url))

    return reporter


def deliver(reporter, *names, patience=PATIENT):
    return reporter.deliver([Report.of("/api/v1/runs", name) for name in names], patience)


def test_any_route_takes_a_gzipped_report_also_after_a_wait(reporter, server):
    server.refuse(503)
    assert reporter().deliver([Report.of("/api/v1/events", [1, 2]).compressed()], PATIENT)
    server.recover()
    assert deliver(reporter()) is None
    path, headers, payload = server.requests[-1]
    assert (path, headers["Content-Encoding"], payload) == ("/api/v1/events", "gzip", [1, 2])


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (307, "redirect to /elsewhere"),
        (401, "check TOCSIN_TOKEN"),
        (404, "404"),
        (429, "429"),
        (500, "500 (No.)"),
    ],
)
def test_a_refused_report_is_explained_and_sent_next_time(reporter, server, status, words):
    server.refuse(status)
    assert words in deliver(reporter(), "first")
    assert len(server.requests) == 1
    server.recover()
    assert deliver(reporter(), "second") is None
    assert sorted(server.stored) == ["first", "second"]
    assert reporter().spool.waiting() == []


def test_a_server_that_is_down_is_named_without_its_password_and_keeps_its_own_reports(reporter, server):
    address = f"127.0.0.1:{free_port()}"
    problem = deliver(reporter(f"http://ana:hunter2@{address}"), "theirs")
    assert problem.startswith(f"http://{address} cannot be reached (Connection refused). The report is kept")
    deliver(reporter(), "ours")
    assert server.stored == ["ours"]


def test_a_kept_report_outside_the_tokens_limits_stays_and_holds_up_no_other(reporter, server):
    server.refuse(503)
    deliver(reporter(), "theirs", "ours")
    server.answer = lambda name: (403 if name == "theirs" else 200, ACCEPTED)
    deliver(reporter())
    assert (server.stored, len(reporter().spool.waiting())) == (["ours"], 1)


@pytest.mark.parametrize("answer", ["<h1>Sign in</h1>", {"ok": True}, ["accepted"]])
def test_a_report_that_some_other_server_answers_with_200_is_kept(reporter, server, answer):
    server.answer = lambda _: (200, answer)
    assert "check that TOCSIN_URL is Tocsin's address. The report is kept" in deliver(reporter(), "a")
    assert len(reporter().spool.waiting()) == 1


def test_wrong_settings_are_named(reporter, server):
    server.refuse(401)
    assert "TOCSIN_URL must start with" in deliver(reporter(server.url.removeprefix("http://")), "a")
    assert "TOCSIN_TOKEN holds characters" in deliver(reporter(token="a\nb"), "a")
    assert "TOCSIN_TOKEN is not set" in deliver(reporter(token=""), "a")


def test_a_proxy_or_netrc_in_the_environment_does_not_get_in_the_way(reporter, server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login ana password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert deliver(reporter(), "a") is None
    assert server.requests[0][1]["Authorization"] == "Bearer secret"


def test_a_hanging_server_is_given_up_on(reporter, server):
    server.hang()
    assert "did not answer in 0.05 s" in deliver(reporter(), "a", patience=timedelta(milliseconds=50))
    assert len(reporter().spool.waiting()) == 1


@pytest.mark.parametrize(("invalid", "status"), [("earlier", 0), ("this", 1)])
def test_report_dbt_fails_only_when_its_own_report_is_lost(
    reporter, server, tmp_path, monkeypatch, invalid, status
):
    ours = reporter()
    monkeypatch.setattr(ReportSender, "from_environment", lambda: ours)
    ours.spool.keep(Report.of("/api/v1/runs", "earlier"))
    answers = {"earlier": 500, "this": 200, invalid: 422}
    server.answer = lambda payload: (answers["earlier" if payload == "earlier" else "this"], ACCEPTED)
    assert report_dbt.main([str(tmp_path), "--workflow", "nightly", "--exit-status", "2"]) == status


def test_invalid_damaged_and_upsetting_reports_block_no_others(reporter, server):
    spool = reporter().spool
    kept = [
        spool.keep(Report.of("/api/v1/runs", name)) for name in ("damaged", "invalid", "upsetting", "good")
    ]
    kept[0].write_bytes(b"")
    answers = {
        "invalid": (422, {"detail": [{"index": 0, "field": "status", "message": "Unknown."}]}),
        "upsetting": (500, {}),
    }
    server.answer = lambda name: answers.get(name, (200, ACCEPTED))
    assert "422 (status: Unknown.). An earlier report will not be sent again" in deliver(reporter(), "new")
    assert server.stored == ["new", "good"]
    assert spool.waiting() == [kept[2]]
    assert len(list(spool.folder.glob("*.rejected"))) == 2


@pytest.mark.parametrize(("limit", "value"), [("MOST_REPORTS", 2), ("MOST_BYTES", 40)])
def test_the_oldest_reports_make_room_and_that_is_said(reporter, server, monkeypatch, limit, value):
    monkeypatch.setattr(f"config.client.spool.{limit}", value)
    server.refuse(503)
    assert "oldest reports dropped: 1" in deliver(reporter(), "a", "b", "c")
    server.recover()
    deliver(reporter())
    assert server.stored == ["b", "c"]


def test_an_unwritable_folder_matters_only_when_the_server_is_down_too(reporter, server, tmp_path):
    (tmp_path / "home").touch()
    assert deliver(reporter(), "a") is None
    assert server.stored == ["a"]
    server.refuse(503)
    assert "The report is lost: cannot write to" in deliver(reporter(), "b")


def test_concurrent_jobs_lose_nothing(reporter, server):
    with ThreadPoolExecutor(6) as pool:
        server.refuse(503)
        assert all(pool.map(lambda n: deliver(reporter(), n), range(12)))
        server.recover()
        assert not any(pool.map(lambda n: deliver(reporter(), n), range(12, 18)))
    assert set(server.stored) == set(range(18))
    assert list(reporter().spool.folder.iterdir()) == []


def test_a_start_that_found_the_server_down_is_tried_again(reporter, server, monkeypatch):
    monkeypatch.setattr("config.client.reporter.ANNOUNCE_AGAIN_AFTER", timedelta(milliseconds=10))
    server.refuse(503)
    deliver(reporter(), "earlier")
    reporter().announce(Report.of("/api/v1/runs", "start"))
    wait_until(lambda: len(server.requests) > 2)
    server.recover()
    wait_until(lambda: server.stored == ["start", "earlier"])
