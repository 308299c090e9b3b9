import pytest

from alerts.facts.catalog.models import Asset
from alerts.web.api.filters import FEW_ASSETS
from tests.support.factories import Api, report, run


@pytest.mark.parametrize("route", ["alerts", "incidents"])
def test_an_owner_of_many_assets_gets_each_of_their_rows_once(db, route):
    names = [f"job_{number}" for number in range(2 * FEW_ASSETS + 4)]
    report(*map(run, names))
    Asset.objects.filter(name__among=names[::2]).update(owners=["Finance"])
    api, found, more = Api(), [], {}
    while more is not None:
        page = api.get(route, owner="finance", limit=FEW_ASSETS // 2, **more).json()
        found += [item["asset"]["name"] for item in page["items"]]
        more = page["next"] and {"cursor": page["next"]}
    assert sorted(found) == sorted(names[::2])
