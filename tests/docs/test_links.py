import re
from urllib.parse import urlsplit

from tests.support.docs import FENCE, PAGES
from tests.support.programs import ROOT


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_leads_to_a_file_and_its_heading():
    tried, broken = 0, []
    for page in PAGES:
        for address in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
            link = urlsplit(address)
            if not link.scheme:
                tried += 1
                target = page.parent / link.path if link.path else page
                if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
                    broken.append(f"{page.relative_to(ROOT)}: {address}")
    assert tried
    assert not broken, "\n".join(broken)
