from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from alerts.web.pages.ids import is_id
from channels.message import RuleInfo, Wording
from channels.text import one_line
from templates_app.models import SavedTemplate, tidy


class SavedTemplateForm(forms.ModelForm):
    """The editor draws the subject and the body. With this prefix they are named as on a rule's form."""

    prefix = "template"

    class Meta:
        model = SavedTemplate
        fields = ["name", "description", "subject", "body"]

    def add_prefix(self, field_name: str) -> str:
        return f"{self.prefix}_{field_name}"


def posted_template(posted: QueryDict, default: str = "") -> SavedTemplate | Wording | None:
    """A rule's form sends nothing for the System Default Template, `custom`, or a saved template's id."""
    choice = posted.get("template", default)
    if choice == "custom":
        return tidy(posted.get("template_subject", ""), posted.get("template_body", ""))
    if not choice:
        return None
    if is_id(choice) and (saved := SavedTemplate.objects.filter(pk=choice).first()):
        return saved
    raise ValidationError("That template has been deleted")


def posted_rule(posted: QueryDict, default: str = "") -> RuleInfo:
    """The unsaved rule in a form, as far as its wording goes."""
    template = posted_template(posted, default)
    wording = template.wording if isinstance(template, SavedTemplate) else template or Wording()
    return RuleInfo(0, one_line(posted.get("name", "")) or "Example rule", wording=wording)
