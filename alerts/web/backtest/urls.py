from django.urls import path

from alerts.web.backtest.views import backtest_rule, backtest_workflow_alert

app_name = "backtest"
urlpatterns = [
    path("rule/", backtest_rule, name="rule"),
    path("rule/<int:pk>/", backtest_rule, name="rule"),
    path("workflow/<int:pk>/", backtest_workflow_alert, name="workflow"),
]
