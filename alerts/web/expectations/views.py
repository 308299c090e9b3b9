from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import ConflictError, ensure_unchanged, version_of
from alerts.detection.expectations.configure import save_terms, terms_of
from alerts.facts.catalog.models import Asset
from alerts.web.expectations.forms import TermsForm
from alerts.web.pages import pending
from alerts.web.pages.access import requires, user_of
from deliveries.db.locks import alerts_lock

FAILURE = "Failed to save run expectations"


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def editor(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_object_or_404(Asset.objects.workflows(), pk=pk)
    terms = terms_of([pk])[pk]
    shown = terms if terms.schedule else terms._replace(timezone=user_of(request).timezone)
    context = {"workflow": workflow, "form": TermsForm(initial=shown._asdict()), "failure": FAILURE}
    return render(request, "expectations/editor.html", context | {"version": version_of(terms)})


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def save(request: HttpRequest, pk: int) -> HttpResponse:
    """Accepting a proposal comes here too, with the values that were shown."""
    workflow = get_object_or_404(Asset.objects.workflows(), pk=pk)
    form, version = TermsForm(request.POST), request.POST.get("version", "")
    if not form.is_valid():
        context = {"workflow": workflow, "form": form, "version": version, "failure": FAILURE}
        return render(request, "expectations/form.html", context, status=422)
    with alerts_lock():
        try:
            ensure_unchanged(terms_of([pk])[pk], version)
        except ConflictError as error:
            return pending.refused(FAILURE, error)
        save_terms({pk: form.terms})
    return pending.saved("Run expectations saved", "workflowsChanged")
