import pytest

from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from tests.support.factories import make_user

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def people(db):
    ana = make_user(aliases=["@ana", "ana@home.test"])
    Team.objects.create(name="Finance", aliases=["fin", "finance@example.com"]).members.add(ana)
    Team.objects.create(name="Empty").members.add(
        make_user("bo@example.com", is_active=False, aliases=["bo"])
    )
    make_user("cy@example.com", aliases=["cy@home.test"]).delete()


@pytest.mark.parametrize(
    "name",
    [
        "Ana@Example.com",
        "Ana <ana@example.com>",
        "@ANA",
        "ana",
        "ana@home.test",
        "@finance",
        "finance@example.com",
    ],
)
def test_every_name_reaches_the_person(name):
    assert Directory().find(name, reported=True).addresses == ("ana@example.com",)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("Finnace", "unknown_name"),
        ("@nobody", "unknown_name"),
        ("bad@", "not_an_address"),
        ("@", "not_an_address"),
        ("@bo", "has_left"),
        ("Cy <cy@example.com>", "has_left"),
        ("cy@home.test", "has_left"),
        ("x@elsewhere.test", "outside_domains"),
        ("empty", "empty_team"),
    ],
)
def test_a_name_that_reaches_nobody_says_why(name, code):
    contact = Directory().find(name, reported=True)
    assert (contact.addresses, contact.miss.code) == ((), code)


def test_a_plain_address_is_reached_if_a_person_set_it():
    assert Directory().find("x@elsewhere.test").addresses == ("x@elsewhere.test",)


@pytest.mark.parametrize("address", ["cy@example.com", "ana@home.test"])
def test_a_newcomer_gets_the_mail_to_their_own_address(address):
    make_user(address)
    assert Directory().find(address).addresses == (address,)
