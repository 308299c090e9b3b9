"""Each chat provider's published limits, stated apart from the budgets that the code keeps to."""

import json

from tests.support.channels import nodes


def units(text):
    return len(text.encode("utf-16-le")) // 2


def slack(body):
    payload = json.loads(body)
    blocks = payload.get("blocks", [])
    assert 0 < len(payload["text"]) <= 4000
    assert len(blocks) <= 50
    assert len(json.dumps(blocks, ensure_ascii=False, separators=",:")) <= 11_000
    for node in nodes(blocks):
        if node.get("type") in ("plain_text", "text", "link"):
            assert 0 < len(node["text"]) <= (150 if node["type"] == "plain_text" else 3000)
        assert node.get("elements") != []


def discord(body):
    payload = json.loads(body)
    assert 0 < units(payload["content"]) <= 2000
    total = 0
    for embed in payload.get("embeds", []):
        assert units(embed.get("description", "")) <= 4096
        assert len(embed["fields"]) <= 25
        total += units(embed.get("description", ""))
        for field in embed["fields"]:
            assert 0 < units(field["name"]) <= 256
            assert 0 < units(field["value"]) <= 1024
            total += units(field["name"] + field["value"])
    assert total <= 6000


def google_chat(body):
    payload = json.loads(body)
    sections = [node["widgets"] for node in nodes(payload) if "widgets" in node]
    assert len(body) <= 32_000
    assert len(payload.get("text", "")) <= 4096
    assert all(sections)
    assert sum(map(len, sections)) <= 100


def teams(body):
    [attachment] = json.loads(body)["attachments"]
    assert len(body) * 1.2 <= 28_672  # as rewrapped by Microsoft
    assert attachment["content"]["version"] == "1.4"


CHECKS = {"slack": slack, "discord": discord, "google_chat": google_chat, "teams": teams}
