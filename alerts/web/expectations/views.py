from django.http import HttpRequest, HttpResponse

from alerts.accounts.roles import Permission
from alerts.detection.expectations.configure import save_terms, terms_of
from alerts.detection.expectations.models import Terms
from alerts.web.expectations.forms import TermsForm
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.settings_window import settings_window


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def editor(request: HttpRequest, pk: int) -> HttpResponse:
    """Accepting a proposal posts here too, with the values that were shown."""

    def shown(terms: Terms) -> Terms:
        return (
            terms if terms.schedule or terms.holidays else terms._replace(timezone=user_of(request).timezone)
        )

    return settings_window(request, pk, "Run expectations", TermsForm, terms_of, save_terms, shown)
