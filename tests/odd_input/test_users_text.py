import csv
import json
from io import StringIO

import pytest
from ruamel.yaml import YAML

from channels.registry import providers
from tests.support.channels import nodes
from tests.support.odd_input.pages import Page, addresses, body_of, crash
from tests.support.odd_input.scene import ODD, named


def faults_in_pages(scene):
    waiting, showing = list(addresses(rows_each=6)), set()
    for url in waiting:
        response = scene.browser.get(url)
        body, kind = body_of(response), response.get("Content-Type", "")
        if cause := crash(response):
            yield f"{url}: {cause}"
        if "X-Odd" in response.headers:
            yield f"{url}: a line break began a header"
        if "x-odd" in body:
            showing.add(kind.partition(";")[0])
        if kind.startswith("text/html"):
            yield from (f"{url}: text became the tag {tag}" for tag in Page(url, body).injected)
        elif kind.startswith("text/csv"):
            yield from faults_in_csv(url, body)
    assert {"text/html", "text/csv"} <= showing


def faults_in_csv(where, text):
    cells = (cell for row in csv.reader(StringIO(text)) for cell in row)
    return [f"{where}: the cell {cell!r} is a formula" for cell in cells if cell.startswith("=")]


def faults_in_mail(scene):
    assert scene.smtp.messages
    for mail in scene.smtp.messages:
        if mail["X-Odd"]:
            yield "mail: a line break began a header"
        for part in mail.walk():
            if part.get_content_type() == "text/html":
                yield from (
                    f"mail: text became the tag {tag}" for tag in Page("", part.get_content()).injected
                )
            elif part.get_content_type() == "text/csv":
                yield from faults_in_csv("mail", part.get_content())


def faults_in_requests(scene):
    senders = {request.path.split("/")[1] for request in scene.http.requests}
    assert senders >= {key for key, provider in providers().items() if not provider.needs_address}
    for request in scene.http.requests:
        sender = request.path.split("/")[1]
        if request.headers["X-Odd"]:
            yield f"{sender}: a line break began a header"
        if sender in ("slack", "slack_bot", "google_chat"):
            for node in nodes(request.json):
                # Slack reads no markup in plain text, nor in the texts and links of a rich text block.
                if (
                    node.get("type") not in ("plain_text", "text", "link")
                    and "<!channel>" in str(node.get("text", ""))
                    and isinstance(node["text"], str)
                ):
                    yield f"{sender}: {node['text']!r} is read as markup"
        if sender == "discord" and request.json["allowed_mentions"] != {"parse": []}:
            yield "discord: a mention would ring"


@pytest.mark.one_database
def test_users_text_stays_text_in_every_page_message_header_and_export(scene):
    faults = [*faults_in_mail(scene), *faults_in_requests(scene), *faults_in_pages(scene)]
    assert not faults, "\n".join(faults)
    exported = YAML(typ="safe").load(scene.tocsin.export())
    assert [rule["name"] for rule in exported["rules"]] == [named("rule")]
    assert json.dumps(ODD)[1:-1].encode() in scene.http.requests_to("webhook")[0].body


def test_text_that_became_a_tag_or_a_formula_is_noticed():
    assert len(Page("", f"<p>{ODD}").injected) == 2
    assert Page("", f'<p title="{ODD}">').injected
    assert faults_in_csv("", "a,=1+1")
