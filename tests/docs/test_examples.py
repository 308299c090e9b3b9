"""Every example in the README and the manual is run, or says why it cannot be."""

import json
import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
from django.template import engines
from ruamel.yaml import YAML

from alerts.detection.smart.detectors.engine import Engine
from alerts.detection.smart.detectors.records import Sample
from alerts.detection.smart.detectors.settings import DetectorSettings
from channels.message import Wording
from templates_app.vocabulary import problems_in
from tests.support.configuration import tocsin  # noqa: F401
from tests.support.docs import ADVICE, blocks_in, examples
from tests.support.factories import Api, check, make_webhook, report, run
from tests.support.instance import LOADING_DJANGO, TOCSIN, Instance
from tests.support.preloaded import quickly
from tests.support.programs import ROOT, find_program, wait_until

pytestmark = pytest.mark.one_database
RUN_HERE = ("sh", "yaml", "json", "csv", "handlebars", "html", "python")


def each(*languages):
    return pytest.mark.parametrize("block", examples(*languages), ids=lambda block: block.where)


def unrun(blocks):
    return [b.where for b in blocks if b.language not in RUN_HERE or (b.language == "json" and not b.marker)]


def test_no_block_is_left_out_without_a_reason():
    assert not unrun(examples()), ADVICE
    assert unrun(blocks_in("page", "```nginx\na\n```\n\n  ```json\n  {}\n  ```\n")) == ["page:1", "page:5"]


def on_loopback(text, receiver, tocsin_url="http://tocsin.test"):
    text = text.replace("https://tocsin.example.com", tocsin_url)
    text = re.sub(r"https?://[\w.-]*example\.com", receiver.url().rstrip("/"), text)
    elsewhere = re.findall(r"\w+://(?!127\.0\.0\.1:\d|tocsin\.test)\S+", text)
    assert not elsewhere, f"An example may name only example.com. {ADVICE}"
    return re.sub(r"(?<=host: )[\w.-]*example\.com", "127.0.0.1", text)


def what_examples_refer_to(receiver):
    hooks = ("platform", "pager", "data-room", "tickets", "ops")
    return {
        "users": [{"email": f"{name}@example.com"} for name in ("ana", "maya")],
        "channels": [{"name": name, "type": "webhook", "url": receiver.url(name)} for name in hooks],
        "teams": [{"name": "Platform", "members": ["ana@example.com"]}],
        "workflows": [{"name": "load_orders", "alerts": ["ops"]}],
    }


@each("yaml")
def test_configuration_passes_a_dry_run(block, tocsin, http_receiver, monkeypatch):  # noqa: F811
    for variable in re.findall(r"\$\{(\w+)", block.text):
        monkeypatch.setenv(variable, http_receiver.url(variable))
    own = YAML(typ="safe").load(block.text)
    background = what_examples_refer_to(http_receiver)
    names = {channel["name"] for channel in own.get("channels", [])}
    background["channels"] = [channel for channel in background["channels"] if channel["name"] not in names]
    if "ops" in names:
        del background["workflows"]
    tocsin.apply(json.dumps(background))
    assert tocsin.apply(on_loopback(block.text, http_receiver), "--dry-run")


@each("json")
def test_json_is_taken_by_its_route_or_fits_its_schema(block, db, http_receiver):
    assert block.marker, ADVICE
    if block.marker == "schema":
        jsonschema.validate(json.loads(block.text), json.loads((ROOT / "docs" / block.argument).read_text()))
    else:
        body = on_loopback(block.text, http_receiver)
        response = Api().client.generic(*block.argument.split(), body, "application/json")
        assert response.status_code < 300, response.text


@each("handlebars")
def test_a_template_validates_without_a_warning(block):
    assert problems_in(Wording("", block.text)) == []


@each("html")
def test_a_page_compiles(block):
    assert engines["django"].from_string(block.text).template.nodelist


@each("python")
def test_python_runs(block, db, http_receiver):
    channel = make_webhook(http_receiver)
    report(run())
    check()
    now, data = datetime.now(UTC), {"entity": {"name": "orders"}}
    given = {
        "now": now,
        "Engine": Engine,
        "Sample": Sample,
        "DetectorSettings": DetectorSettings,
        "text": "{{entity.name}}",
        "context": data,
        "sample": data,
        "zone": UTC,
        "request": http_receiver.requests[0],
        "secret": channel.settings.secret,
    }
    exec(compile(block.text, block.where, "exec"), given)


# What the examples take for the reader's own files and programs.
SERIES = "time,rows\n" + "".join(f"2026-01-01 00:{minute:02},100\n" for minute in range(30))
FILES = {
    "load_orders.py": "print('loaded')",
    "rows.csv": SERIES,
    "more.csv": SERIES,
    ".venv/bin/activate": "",
}
# A wrapped job's own failure is passed on, so only the report shows whether `tocsin run` worked.
PRELUDE = """
set -eo pipefail
tocsin() {{ case $1 in {loading_django}) {quick} "$@";; *) {plain} "$@" || [ "$1" = run ];; esac; }}
curl() {{ command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }}
dbt() {{ return 2; }}
"""


@pytest.mark.timeout(600)
def test_shell_examples_work_on_a_real_instance(tmp_path, http_receiver):
    find_program("curl")
    with Instance(tmp_path) as instance:
        [history] = examples("csv")
        for name, text in (FILES | {"history.csv": history.text}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        (tmp_path / "target").mkdir()
        instance.environment["PATH"] = f"{Path(sys.executable).parent}:{instance.environment['PATH']}"
        background = what_examples_refer_to(http_receiver)
        for channel in background["channels"]:  # the variables that an export asks for
            instance.environment[f"CHANNEL_{channel['name'].upper().replace('-', '_')}_URL"] = channel["url"]
        instance.migrated().serve().apply(json.dumps(background))
        token = instance.sign_in()
        instance.api("runs", [run(run_id="2027-01-04"), *(run(f"job {number}") for number in range(50))])
        wait_until(lambda: len(instance.api("alerts")["items"]) > 50, "alerts 17 and 42")
        prelude = PRELUDE.format(
            loading_django="|".join(LOADING_DJANGO),
            quick=shlex.join(quickly(TOCSIN, instance.environment)),
            plain=shlex.join(TOCSIN),
        )
        faults = []
        for block in examples("sh"):
            script = re.sub(r"(TOKEN|API_KEY)=\.\.\.", rf"\1={token}", block.text)
            script = on_loopback(script, http_receiver, instance.url)
            assert not re.search(r"^\s*(make|pip|docker|sudo|systemctl|useradd|install)\b", script, re.M), (
                f"{block.where} would change this machine. {ADVICE}"
            )
            before = len(instance.api("runs", environment="*")["items"])
            result = subprocess.run(
                ["bash", "-c", prelude + script],
                env=instance.environment,
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            reports = re.search(r"tocsin (run|report_dbt) ", script)
            if result.returncode or (
                reports and len(instance.api("runs", environment="*")["items"]) == before
            ):
                faults.append(f"{block.where}: {result.stdout[-500:]}{result.stderr[-500:]}")
        assert not faults, "\n".join([*faults, ADVICE])
