from django.urls import path

from alerts.web.escalation import views

app_name = "escalation"
urlpatterns = [
    path("escalation/", views.policy_list, name="list"),
    path("escalation/new/", views.edit_policy, name="new"),
    path("escalation/<int:pk>/", views.edit_policy, name="edit"),
    path("escalation/<int:pk>/delete/", views.remove_policy, name="delete"),
    path("workflows/<int:pk>/escalation/", views.edit_handling, name="handling"),
]
