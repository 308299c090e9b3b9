from django.urls import path

from alerts.explain.views import explain_page

urlpatterns = [path("explain/", explain_page, name="explain")]
