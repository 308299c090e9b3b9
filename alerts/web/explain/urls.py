from django.urls import path

from alerts.web.explain.views import explain_page

urlpatterns = [path("explain/", explain_page, name="explain")]
