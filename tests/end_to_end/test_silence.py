"""A real server notices, by itself, a feed that slows and stalls and a job that hangs or never starts."""

import html
import re

import requests

from tests.support.instance import Instance
from tests.support.programs import wait_until

STALL, THROUGHPUT = "DATA_FLOW_STALL_DETECTED", "THROUGHPUT_ANOMALY_DETECTED"
CONFIGURATION = """
users: [{{email: ana@example.com, role: viewer}}]
channels: [{{name: hook, type: webhook, url: "{url}", pace: immediate}}]
smart_alerts: {{stall_minutes: {stall_minutes}, stall_grace_minutes: 0}}
workflows:
  - {{name: orders_cdc, alerts: [hook]}}
  - {{name: absent, schedule: every 10s, grace: 0s, alerts: [hook]}}
  - {{name: hangs, longest_duration: 1s, alerts: [hook]}}
"""
HURRY_AND_SIGN_IN = """
from django.test import Client
from django_celery_beat.models import IntervalSchedule
from alerts.accounts.models import User
IntervalSchedule.objects.filter(period="seconds").update(every=1)
client = Client()
client.force_login(User.objects.get())
print(client.session.session_key)
"""


def test_each_problem_is_told_once_then_resolved_and_simulate_agrees(tmp_path, http_receiver):
    url = http_receiver.url("hook")
    with Instance(tmp_path).migrated() as tocsin, requests.Session() as browser:
        tocsin.apply(CONFIGURATION.format(url=url, stall_minutes=0.05))
        browser.trust_env = False
        browser.cookies["sessionid"] = tocsin.command("shell", "-c", HURRY_AND_SIGN_IN).stdout.split()[-1]
        tocsin.sign_in()
        tocsin.serve()

        def send(*rows):
            tocsin.api("metrics", [{"pipeline": "orders_cdc", "entity": "invoices", "rows": n} for n in rows])

        def heard():
            bodies = [request.json for request in http_receiver.requests_to("hook")]
            return sorted(alert["kind"] for body in bodies for alert in body["data"]["alerts"])

        def card():
            return browser.get(f"{tocsin.url}/patterns/").text.split("<article")[1].split("</article")[0]

        send(*[1000, 1010, 990] * 10, 300, 200, 100)
        tocsin.api("runs", {"workflow": "hangs", "run_id": "1", "status": "running"})
        wait_until(lambda: len(heard()) >= 4, "four alerts")
        assert "CRITICAL" in card()

        tocsin.apply(CONFIGURATION.format(url=url, stall_minutes=600))  # so that it does not stall again
        send(*[1000] * 5)
        tocsin.api("runs", {"workflow": "hangs", "run_id": "1", "status": "successful"})
        wait_until(lambda: len(tocsin.api("alerts", state="resolved")["items"]) == 3, "three recoveries")
        assert "HEALTHY" in card()
        assert heard() == [STALL, THROUGHPUT, "run_missed", "run_overlong"]

        live = tocsin.api("alerts", workflow="orders_cdc")["items"]
        page = f"{tocsin.url}/settings/smart-alerts/{live[0]['asset']['id']}/"
        browser.get(page)
        values = {"stall_minutes": 0.05, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        simulated = re.findall(r'data-label="Why">(.*?)<', browser.post(f"{page}simulate/", values).text)
        assert list(map(html.unescape, simulated)) == [alert["summary"] for alert in live]
