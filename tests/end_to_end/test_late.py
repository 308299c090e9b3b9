from datetime import UTC, datetime, timedelta

from tests.support.instance import Instance
from tests.support.programs import wait_until


def test_failures_from_before_and_during_60_hours_of_downtime_are_told_as_late(tmp_path, http_receiver):
    with Instance(tmp_path).migrated() as instance:
        instance.serve().sign_in()
        instance.apply(
            f"channels:\n  - {{name: hook, type: webhook, url: '{http_receiver.url('hook')}'}}\n"
            "workflows:\n  - {name: daily, alerts: [hook]}\n"
        )
        instance.api("runs", {"workflow": "daily", "run_id": "accepted", "status": "failed"})
        instance.kill("web")
        instance.command("run", "daily", "--run-id", "kept", "--", "false", check=False)

        instance.set_clock(datetime.now(UTC) + timedelta(hours=60, minutes=1)).serve()
        instance.command("run", "another", "--", "true")
        instance.api("checks", {})

        def told():
            alerts = [a for request in http_receiver.requests for a in request.json["data"]["alerts"]]
            return sorted((a["run"]["run_id"], a["notes"][0]) for a in alerts if a["run"])

        wait_until(lambda: len(told()) > 1, "both failures")
        late = "Late: this happened 2 days, 12 hours ago"
        assert told() == [("accepted", late), ("kept", late)]
