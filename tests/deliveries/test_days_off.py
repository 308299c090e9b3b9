from datetime import date

import pytest
from django.core.exceptions import ValidationError
from pydantic import TypeAdapter

from config.file.values import Holidays
from deliveries.days_off import MAX_HOLIDAYS, clean_holidays, days_off
from deliveries.forms import HolidaysField


@pytest.mark.parametrize(
    ("holidays", "day", "name"),
    [
        (["IT"], date(2027, 1, 6), "Epiphany"),
        (["IT"], date(2027, 3, 29), "Easter Monday"),
        (["IT"], date(2027, 1, 7), ""),
        (["IT"], date(2027, 1, 10), ""),  # a Sunday is no holiday
        (["SE"], date(2027, 1, 10), ""),  # though the library can count them there
        (["DE"], date(2027, 1, 6), ""),
        (["DE-BY"], date(2027, 1, 6), "Epiphany"),
        (["DE-BY"], date(2027, 10, 3), "German Unity Day"),
        (["US"], date(2027, 7, 5), "Independence Day (observed)"),
        (["US"], date(2027, 12, 31), "New Year's Day (observed)"),  # of the next year
        (["US", "2027-12-23"], date(2027, 12, 23), "a holiday"),
        (["2027-12-23"], date(2028, 12, 23), ""),
        ([], date(2027, 12, 25), ""),
    ],
)
def test_a_day_is_off_by_country_region_or_date(holidays, day, name):
    off = days_off(clean_holidays(holidays))
    assert (off.name_of(day), day in off, bool(off)) == (name, bool(name), bool(holidays))


def test_holidays_are_stored_in_one_spelling():
    assert clean_holidays([" it", "IT", "", "us-ca", "20271224"]) == ["IT", "US-CA", "2027-12-24"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Italy", "such as IT"),
        ("XX", "such as IT"),
        ("utils", "such as IT"),
        ("-", "such as IT"),
        ("US-XX", 'US has no region "XX". It has: AK, '),
        ("24/12/2027", "Write it as 2027-12-24"),
        ("2027-02-30", "not a date"),
    ],
)
def test_what_is_no_holiday_is_refused_in_forms_and_files(text, cause):
    with pytest.raises(ValidationError, match=cause):
        HolidaysField().clean(f"IT, {text}")
    with pytest.raises(ValueError, match=cause):
        TypeAdapter(Holidays).validate_python(["IT", text])


def test_the_list_is_bounded():
    with pytest.raises(ValueError, match="at most"):
        clean_holidays(str(date.fromordinal(739_000 + n)) for n in range(MAX_HOLIDAYS + 1))


def test_a_form_and_a_file_give_the_same_list():
    field, stored = HolidaysField(), ["IT", "2027-12-24"]
    assert field.clean("it;\n2027-12-24,") == field.clean(field.prepare_value(stored)) == stored
    assert TypeAdapter(Holidays).validate_python(["it", "2027-12-24"]) == stored
    assert TypeAdapter(Holidays).validate_python("it") == ["IT"]
    assert field.clean("") == []
    assert not field.has_changed(stored, "IT, 2027-12-24")
