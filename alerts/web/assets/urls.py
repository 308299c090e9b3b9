from django.urls import path

from alerts.web.assets.views import detail, editing, following, listing, retiring

# A workflow has an asset's page, at an address among the workflows'.
of_workflows = [path("<int:pk>/", detail.workflow_detail, name="detail")]

app_name = "assets"
urlpatterns = [
    path("", listing.asset_list, name="list"),
    path("following/", following.followed_assets, name="followed"),
    path("retire/", retiring.retire_assets, name="retire"),
    path("revive/", retiring.revive_assets, name="revive"),
    path("<int:pk>/", detail.asset_detail, name="detail"),
    path("<int:pk>/lineage/", detail.asset_lineage, name="lineage"),
    path("<int:pk>/follow/", following.follow_asset, name="follow"),
    path("<int:pk>/unfollow/", following.unfollow_asset, name="unfollow"),
    path("<int:pk>/edit/", editing.edit_asset, name="edit"),
    path("<int:pk>/edit/upstream/", editing.find_upstream, name="upstream"),
]
