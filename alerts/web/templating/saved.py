"""Saved templates. Editing one changes the messages of every rule that uses it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import version_of
from alerts.web.pages.access import demand, requires
from alerts.web.pages.shell import render_page
from alerts.web.templating.editor import warn_of_placeholders
from alerts.web.templating.forms import SavedTemplateForm
from deliveries.db.locks import rules_lock
from templates_app.models import SYSTEM_DEFAULT, SavedTemplate

_STALE = "Someone else has saved this template since you opened it. Save again to replace their version."


@requires(Permission.VIEW_NOTIFICATIONS)
def template_list(request: HttpRequest) -> HttpResponse:
    templates = SavedTemplate.objects.defer("body").prefetch_related("rules")
    context = {"title": "Templates", "templates": templates, "system_default": SYSTEM_DEFAULT}
    return render_page(request, "templating/list.html", context)


@requires(Permission.VIEW_NOTIFICATIONS)
def edit_template(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if request.method != "POST":
        template = _template(pk)
        return _page(request, SavedTemplateForm(instance=template), template.name, _version(template))
    demand(request, Permission.MANAGE_NOTIFICATIONS)
    with rules_lock():
        template = _template(pk)
        name, version = template.name, _version(template)
        form = SavedTemplateForm(request.POST, instance=template)
        if form.is_valid() and pk and request.POST.get("version") != version:
            form.add_error(None, _STALE)
        elif form.is_valid():
            messages.success(request, f"“{form.save()}” was saved.")
            if warn_of_placeholders(request, template.wording):
                return redirect("templating:edit", template.pk)
            return redirect("templating:list")
    return _page(request, form, name, version)


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def delete_template(request: HttpRequest, pk: int) -> HttpResponse:
    with rules_lock():
        template = _template(pk)
        if not (users := ", ".join(map(str, template.rules.all()))):
            template.delete()
    if users:
        messages.error(request, f"“{template}” was not deleted, because these rules use it: {users}.")
        return redirect("templating:edit", pk)
    messages.success(request, f"“{template}” was deleted.")
    return redirect("templating:list")


def _template(pk: int | None) -> SavedTemplate:
    return SavedTemplate() if pk is None else get_object_or_404(SavedTemplate, pk=pk)


def _version(template: SavedTemplate) -> str:
    return version_of([template.name, template.description, template.wording])


def _page(request: HttpRequest, form: SavedTemplateForm, name: str, version: str) -> HttpResponse:
    template = form.instance
    rules = list(template.rules.all()) if template.pk else []
    context = {
        "title": name or "New template",
        "form": form,
        "template": template,
        "version": version,
        "rules": rules,
        "obstacle": f"First give its rules another template: {', '.join(map(str, rules))}." if rules else "",
    }
    return render_page(request, "templating/edit.html", context)
