from django import forms

from templates_app.models import SavedTemplate


class SavedTemplateForm(forms.ModelForm):
    """The editor draws the subject and the body. With this prefix they are named as on a rule's form."""

    prefix = "template"

    class Meta:
        model = SavedTemplate
        fields = ["name", "description", "subject", "body"]

    def add_prefix(self, field_name: str) -> str:
        return f"{self.prefix}_{field_name}"
