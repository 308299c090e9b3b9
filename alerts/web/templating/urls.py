from django.urls import path

from alerts.accounts.roles import Permission
from alerts.web.pages.access import requires
from alerts.web.templating import editor, saved

app_name = "templating"
urlpatterns = [
    path("", saved.template_list, name="list"),
    path("new/", requires(Permission.MANAGE_NOTIFICATIONS)(saved.edit_template), name="new"),
    path("<int:pk>/", saved.edit_template, name="edit"),
    path("<int:pk>/delete/", saved.delete_template, name="delete"),
    path("validate/", editor.validate_template, name="validate"),
    path("preview/", editor.preview_template, name="preview"),
]
