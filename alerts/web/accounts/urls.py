from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from alerts.web.accounts.views import contact
from alerts.web.accounts.views.passwords import forgot_password, set_password
from alerts.web.accounts.views.profile import profile, quiet_hours
from alerts.web.accounts.views.setup import setup
from alerts.web.accounts.views.sign_in import sign_in, sign_out
from alerts.web.pages.access import public

urlpatterns: list[URLPattern | URLResolver] = [
    path("setup/<str:secret>/", setup, name="setup"),
    path("sign-in/", sign_in, name="sign_in"),
    path("sign-out/", sign_out, name="sign_out"),
    path("password/", forgot_password, name="forgot_password"),
    path("password/<int:pk>/<str:secret>/", set_password, name="set_password"),
    path("profile/", profile, name="profile"),
    path("profile/quiet-hours/", quiet_hours, name="own_quiet_hours"),
    path("profile/quiet-hours/<int:pk>/", quiet_hours, name="own_quiet_hours"),
    path("reach/<int:user_id>/", contact.methods, name="contact_methods"),
    path("reach/<int:user_id>/add/<str:type_>/", contact.add, name="add_contact_method"),
    path("contact-methods/<int:pk>/", contact.edit, name="contact_method"),
    path("contact-methods/<int:pk>/test/", contact.test, name="test_contact_method"),
    # These take the place of the admin's own pages.
    path("admin/login/", public(RedirectView.as_view(pattern_name="sign_in", query_string=True))),
    path("admin/logout/", sign_out),
    path("admin/password_change/", public(RedirectView.as_view(pattern_name="profile"))),
]
if settings.SSO:
    urlpatterns.append(path("sso/", include("alerts.web.accounts.views.sso")))
