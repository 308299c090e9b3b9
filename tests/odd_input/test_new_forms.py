"""Every form for something new, in a browser: what someone types must be all that a box then holds."""

import pytest

from tests.support.browser import type_into
from tests.support.odd_input.pages import addresses

pytestmark = pytest.mark.one_database
_BOXES = "textarea, input:not([type]), input:is([type=text], [type=email], [type=url], [type=password])"
# The boxes that start with a value on purpose.
SUGGESTED = {
    f"/admin/django_celery_beat/crontabschedule/add/ {name}": "*"
    for name in ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")
} | {"/admin/catalog/asset/add/ environment": "production"}


def test_the_boxes_of_every_new_form_start_empty(transactional_db, scene, visit):
    def is_page(url):
        response = scene.browser.get(url)
        return response.status_code == 200 and "<html" in response.text

    user = scene.browser.get("/rules/").wsgi_request.user
    forms = [url for url in addresses() if url.endswith(("/new/", "/add/"))]
    filled, typed = {}, set()
    for url in filter(is_page, forms):
        page = visit(url, user)
        # Rows that a button would add are drawn in advance.
        page.evaluate("document.querySelectorAll('template').forEach(row => row.after(row.content))")
        boxes = page.locator(_BOXES)
        values = boxes.evaluate_all("boxes => boxes.map(box => [box.name, box.value])")
        filled |= {f"{url} {name}": value for name, value in values if value}
        for box in boxes.filter(visible=True).all():
            if box.is_editable() and not box.input_value():
                type_into(box, "x")
                assert box.input_value() == "x", url
                typed.add(url)
    assert filled == SUGGESTED
    assert {"/rules/new/", "/mutes/new/", "/admin/accounts/user/add/"} <= typed
