import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import psycopg

from benchmarks.systems import Run, System
from benchmarks.traffic import post
from tests.support.programs import ROOT, is_listening, wait_until

ENVIRONMENT = ROOT / ".bench" / "alerta"
PACKAGES = ["alerta-server==9.1.0", "psycopg2-binary", "gunicorn"]

# Alerta sends nothing by itself; a plugin runs inside each request.
PLUGIN = """
import json, threading, requests
from alerta.plugins import PluginBase

WEBHOOKS = json.load(open("webhooks.json"))
local = threading.local()

class Webhook(PluginBase):
    def pre_receive(self, alert, **_): return alert
    def status_change(self, *_, **__): pass
    def post_receive(self, alert, **_):
        if alert.severity == "critical" and alert.resource in WEBHOOKS:
            if not hasattr(local, "session"):
                local.session = requests.Session()
                local.session.trust_env = False
            body = {"run_id": alert.event, "text": alert.text}
            local.session.post(WEBHOOKS[alert.resource], json=body, timeout=12)
"""


class Alerta(System):
    name = "Alerta"
    list_size = 1
    storm_clients = 32  # it sends inside the request, so its rate needs many at once

    def start(self) -> None:
        if not (ENVIRONMENT / "bin" / "gunicorn").exists():
            subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
            subprocess.run([ENVIRONMENT / "bin" / "pip", "install", "--quiet", *PACKAGES], check=True)
        url = self.postgres.new_database()
        metadata = self.folder / "webhook-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: webhook\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text("[alerta.plugins]\nwebhook = webhook:Webhook\n")
        (self.folder / "webhook.py").write_text(PLUGIN)
        (self.folder / "webhooks.json").write_text(json.dumps(dict(self.setup.webhooks)))
        # No sign-in, and none of its default plugins.
        (self.folder / "alertad.conf").write_text(f"DATABASE_URL = {url!r}\nPLUGINS = ['webhook']\n")
        self.instance.environment |= {
            "ALERTA_SVR_CONF_FILE": str(self.folder / "alertad.conf"),
            "PYTHONPATH": ".",
        }
        threads = self.storm_clients if self.setup.webhooks else 4
        options = f"--workers 2 --threads {threads} --preload --keep-alive 75 --bind 127.0.0.1:{self.port}"
        self.instance.start("web", ENVIRONMENT / "bin" / "gunicorn", *options.split(), "alerta:create_app()")
        wait_until(lambda: is_listening(self.port), "Alerta")
        self.database = self.stack.enter_context(psycopg.connect(url, autocommit=True))

    def request(self, runs: Sequence[Run]) -> bytes:
        [run] = runs
        alert = {
            "resource": run["workflow"],
            "event": run["run_id"],
            "environment": "Production",
            "service": ["data"],
            "severity": "critical" if run["status"] == "failed" else "normal",
            "text": run.get("error", ""),
        }
        return post("/alert", json.dumps(alert).encode())

    def alerts_recorded(self) -> int:
        return self._number("SELECT count(*) FROM alerts WHERE severity = 'critical'")

    def run_ids_in(self, message: Any) -> list[str]:
        return [message["run_id"]]

    def commits(self) -> int:
        return self._number("SELECT txid_current()")

    def _number(self, query: str) -> int:
        return int(self.database.execute(query).fetchall()[0][0])
