from django.urls import include, path

from alerts.web.rules.views import executions, form, rules

_rules = [
    path("", rules.rule_list, name="list"),
    path("new/", form.edit_rule, name="new"),
    path("new/outlook/", form.outlook, name="outlook"),
    path("test/", form.test_destination, name="test"),
    path("<int:pk>/", rules.rule_detail, name="detail"),
    path("<int:pk>/edit/", form.edit_rule, name="edit"),
    path("<int:pk>/edit/outlook/", form.outlook, name="outlook"),
    path("<int:pk>/delete/", rules.remove_rule, name="delete"),
]
_executions = [
    path("", executions.check_list, name="checks"),
    path("results/", executions.result_list, name="results"),
]
urlpatterns = [
    path("rules/", include((_rules, "rules"))),
    path("executions/", include((_executions, "executions"))),
]
