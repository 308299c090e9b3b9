"""A form built as docs/contributing.md describes, which the server draws again with its errors."""

import pytest
from django import forms
from django.contrib import admin
from django.http import HttpResponse
from django.template import RequestContext, Template
from django.urls import path
from playwright.sync_api import expect

from alerts.common.edit_conflicts import version_of
from config.urls import urlpatterns as real_urls
from tests.support.browser import type_into
from tests.support.factories import make_user

PAGE = """{% extends "pages/base.html" %}{% block page %}
<form id="limits" data-pending="{% if form.errors %}edited{% endif %}"
      hx-post="" hx-select="#limits" hx-swap="outerHTML">
  {% include "pages/form.html" %}
  <footer class="t-save-bar">{% include "pages/pending_footer.html" with revert_url=request.path %}</footer>
</form>{% endblock %}"""
STORED = {"limit": 5}


class LimitForm(forms.Form):
    limit = forms.IntegerField(max_value=10, widget=forms.TextInput)


def limits(request):
    form = LimitForm(request.POST or None, initial=STORED)
    context = {**admin.site.each_context(request), "form": form, "version": version_of(STORED)}
    return HttpResponse(
        Template(PAGE).render(RequestContext(request, context)), status=422 if form.errors else 200
    )


urlpatterns = [path("limits/", limits), *real_urls]


@pytest.mark.urls(__name__)
def test_a_form_drawn_again_with_errors_still_knows_what_is_stored(visit, console_errors):
    page = visit("/limits/", make_user())
    limit, save = page.get_by_label("Limit"), page.get_by_role("button", name="Save")
    expect(save).to_be_disabled()
    type_into(limit, "50", over="5")
    save.click()
    expect(limit).to_have_accessible_description("Ensure this value is less than or equal to 10.")
    expect(limit).to_have_value("50")
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    assert "422" in console_errors.pop()

    type_into(limit, "5", over="50")
    expect(save).to_be_disabled()
    type_into(limit, "7", over="5")
    page.get_by_role("button", name="Revert").click()
    expect(limit).to_have_value("5")
    type_into(limit, "8", over="5")
    save.click()
    expect(save).to_be_disabled()
