from django.urls import path

from alerts.web.assets.views import detail, editing, listing, retiring

app_name = "assets"
urlpatterns = [
    path("", listing.asset_list, name="list"),
    path("retire/", retiring.retire_assets, name="retire"),
    path("revive/", retiring.revive_assets, name="revive"),
    path("<int:pk>/", detail.asset_detail, name="detail"),
    path("<int:pk>/edit/", editing.edit_asset, name="edit"),
    path("<int:pk>/edit/upstream/", editing.find_upstream, name="upstream"),
]
