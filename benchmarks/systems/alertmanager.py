import json
import re
from collections.abc import Sequence
from typing import Any

from benchmarks.systems import Run, System
from benchmarks.traffic import post
from tests.support.programs import find_program, is_listening, wait_until

PROGRAM = "prometheus-alertmanager"


class Alertmanager(System):
    """It keeps alerts in memory only, so it shows the limit when nothing is stored."""

    name = "Alertmanager"

    def start(self) -> None:
        self.hooks = {
            url: f"hook{number}" for number, url in enumerate(dict.fromkeys(self.setup.webhooks.values()))
        }
        configuration = {
            "route": {
                "receiver": "nobody",
                "group_by": ["hook", "round"],
                "group_wait": "0s" if self.setup.immediate else "500ms",
                "routes": [{"receiver": name, "match": {"hook": name}} for name in self.hooks.values()],
            },
            "receivers": [{"name": "nobody"}]
            + [
                {"name": name, "webhook_configs": [{"url": url, "send_resolved": False}]}
                for url, name in self.hooks.items()
            ],
        }
        (self.folder / "alertmanager.yml").write_text(json.dumps(configuration))
        options = (
            f"--config.file=alertmanager.yml --storage.path=. --web.listen-address=127.0.0.1:{self.port}"
        )
        self.instance.start("web", find_program(PROGRAM), *options.split(), "--cluster.listen-address=")
        wait_until(lambda: is_listening(self.port), self.name)

    def request(self, runs: Sequence[Run]) -> bytes:
        alerts = [
            {
                "labels": {
                    "alertname": run["workflow"],
                    "run": run["run_id"],
                    "round": run["run_id"].partition("-")[0],
                    "hook": self.hooks.get(self.setup.webhooks.get(run["workflow"], ""), "none"),
                },
                "annotations": {"error": run.get("error", "")},
            }
            | (
                {}
                if run["status"] == "failed"
                else {"startsAt": run["started_at"], "endsAt": run["ended_at"]}
            )
            for run in runs
        ]
        return post("/api/v2/alerts", json.dumps(alerts).encode())

    def alerts_recorded(self) -> int:
        metrics = self.instance.session.get(f"{self.instance.url}/metrics").text
        return int(
            float(re.findall(r'alerts_received_total{status="firing",version="v2"} (\S+)', metrics)[0])
        )

    def run_ids_in(self, message: Any) -> list[str]:
        return [alert["labels"]["run"] for alert in message["alerts"]]
