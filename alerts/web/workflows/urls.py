from django.urls import path

from alerts.web.workflows.views import bulk, checklist, editor, execution, listing

urlpatterns = [
    path("", listing.workflow_list, name="list"),
    path("alerts/add/", bulk.add_alerts, name="bulk_add"),
    path("alerts/remove/", bulk.remove_alerts, name="bulk_remove"),
    path("checklist/channel/", checklist.first_channel, name="checklist_channel"),
    path("checklist/send/", checklist.send_now, name="checklist_send"),
    path("checklist/command/", checklist.command_with_token, name="checklist_command"),
    path("checklist/dismiss/", checklist.dismiss, name="checklist_dismiss"),
    path("checklist/first-run/", checklist.await_first_run, name="checklist_first_run"),
    path("<int:pk>/alerts/", editor.alert_editor, name="editor"),
    path("<int:pk>/alerts/save/", editor.save_alerts, name="save_alerts"),
    path("<int:pk>/execution/", execution.execution_log, name="execution"),
    path("<int:pk>/execution/<int:entry>/", execution.message_as_sent, name="message"),
]
