from datetime import date

import pytest

from annotation.files import ReadOptions, Table, parse_time, read_table
from annotation.files.values import parse_dates, parse_times
from inference.errors import InputError
from inference.studies.periods import group_by_time


def parse_numbers(cells):
    return Table("a.csv", ["x"], [cells], range(1, len(cells) + 1), "row").get_numbers("x")


def format_location(row):
    return f"row {row + 1}"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1.5", "", "-2e3"], [1.5, None, -2000]),
        (["1,5", "1.234,5", "NA"], [1.5, 1234.5, None]),
        (["1,234", "2,000.25"], [1234, 2000.25]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$1 200", "−3", "50%", "(4)", "3-", "１．５", "nan"], [1200, -3, 0.5, -4, -3, 1.5, None]),
    ],
)
def test_numbers_as_people_write_them(written, expected):
    assert parse_numbers(written) == expected


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["2", "1,234"], "row 2: '1,234' may have a decimal mark or a thousands separator"),
        (["1.5", "2,5"], "row 2: '2,5' has a decimal comma, but other rows"),
        (["1", "high"], "row 2: 'high' is not a number"),
        (["1e999"], "is not a number"),
    ],
)
def test_ambiguous_or_invalid_numbers_are_refused(written, message):
    with pytest.raises(InputError, match=message):
        parse_numbers(written)


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-25",
        "2024-03-25T23:30:00-05:00",
        "2024/03/25",
        "20240325",
        "25.03.2024",
        "25.03.2024.",
        "25 / 03 / 2024",
        "3/25/2024\xa09:05",
        "25/3/24",
        "3/25/2024 9:15 PM",
        "25-Mar-2024",
        "Monday, March 25th, 2024",
        "Mon Mar 25 10:11:12 +0000 2024",
        "Mon, 25 Mar 2024 10:11:12 GMT",
        "2024-03-25 10:11:12.5 UTC",
        "2024/03/25 10:11",
        "1711368000",
        "1711368000000",
        "1711368000000000",
        "1711368000000000000",
        "1.711368e+18",
        "1711368000.000200",
        "/Date(1711368000000)/",
        "45376",
        "45376.75",
        "45376,75",
        "2024/03/25 2:15:09 PM GMT-5",
        "2024/03/25 2:15:09 PM GMT+5:30",
        "2024/03/25 2:15:09 p. m. CET",
        "2024/03/25 2:15:09 午後 GMT+9",
        "3/25/2024 23:15:09 EST",
        "25.03.2024, 14:15 Uhr",
        "2024-03-25 10:11:12+01",
        "2024-03-25 10:11:12 America/New_York",
        "2024-03-25T10:11:12+01:00[Europe/Paris]",
        "2024-03-25+01:00",
        "Mon, 25 Mar 2024 10:11:12 -0500 (EST)",
        "Mon Mar 25 2024 10:11:12 GMT+0100 (Central European Standard Time)",
        "Mon Mar 25 10:11:12 CET 2024",
        "March 25, 2024 at 2:15 PM PST",
        "10:11 Mar 25 2024",
        "25/Mar/2024:10:11:12 +0000",
        "2024年3月25日",
        "2024. 3. 25.",
    ],
)
def test_spellings_of_one_date(written):
    assert parse_dates([written, ""], format_location) == [date(2024, 3, 25), None]


def test_a_longer_period_is_its_first_day():
    assert set(
        parse_dates(["2024-04", "April 2024", "04/2024", "202404", "2024 Q2", "Q2 2024"], format_location)
    ) == {date(2024, 4, 1)}
    assert parse_dates(["2024"], format_location) == [date(2024, 1, 1)]


def test_one_row_determines_the_order_of_day_and_month_for_all():
    assert parse_dates(["01/02/2024", "13/02/2024"], format_location)[0] == date(2024, 2, 1)
    assert parse_dates(["01/02/2024", "02/13/2024"], format_location)[0] == date(2024, 1, 2)
    with pytest.raises(InputError, match="row 2: '02/13/2024' is not a date"):
        parse_dates(["13/02/2024", "02/13/2024"], format_location)


@pytest.mark.parametrize(
    "form",
    ["Mon {}/03/2024", "Mo., {}.03.2024", "10:00 {}/03/2024", "{} 03 2024", "{}/03/2024-10:00", "{} Mar 24"],
)
def test_day_and_month_order_is_independent_of_surrounding_text(form):
    assert parse_dates([form.format("04"), form.format("13")], format_location) == [
        date(2024, 3, 4),
        date(2024, 3, 13),
    ]
    assert parse_dates([form.format("04")], format_location, day_first=True) == [date(2024, 3, 4)]


def test_an_ambiguous_order_is_never_guessed():
    with pytest.raises(InputError, match="day or the month first"):
        parse_dates(["01/02/2024"], format_location)
    assert parse_dates(["01/02/2024"], format_location, day_first=False) == [date(2024, 1, 2)]


@pytest.mark.parametrize(
    "written", ["March", "7", "soon", "2024-02-30", "32", "240304", "04032024", "10:00 2/3", "9" * 30]
)
def test_invalid_date_is_refused(written):
    with pytest.raises(InputError, match="is not a date"):
        parse_dates([written], format_location)


@pytest.mark.parametrize(
    "names",
    [
        ["2", "10"],
        ["Week 9", "Week 10"],
        ["Q1", "Q4"],
        ["March", "April"],
        ["v1.9", "v1.10"],
        ["2023 H2", "2024 H1"],
    ],
)
def test_ordered_periods_keep_their_names_and_order(names):
    times = parse_times([*reversed(names), "NA"], format_location)
    assert times == [*reversed(names), None]
    assert group_by_time(["a", "b", "c"], times, "auto", None, 0).pair == (names[1], names[0])
    grouping = group_by_time(["a", "b", "c"], times, "auto", parse_time(names[1], "since"), 0)
    assert grouping.labels == [f"since {names[1]}", f"before {names[1]}", ""]


def test_unordered_labels_are_not_periods():
    with pytest.raises(InputError, match="'Team 1' is not a date"):
        parse_times(["Team 1", "Office 2"], format_location)


@pytest.mark.parametrize(
    "content",
    ["text;price\nok;1.234\n", 'text,price,weight\nok,1.234,"2,5"\n', "date,price\n31.03.2024,1.234\n"],
)
def test_point_is_ambiguous_in_a_file_with_signs_of_decimal_commas(content):
    with pytest.raises(InputError, match=r"line 2: '1\.234' may have a decimal mark"):
        read_table(content.encode(), "a.csv").get_numbers("price")
    table = read_table(content.encode(), "a.csv", options=ReadOptions(decimal="comma"))
    assert (table.get_numbers("price"), table.get_numbers("price", "point")) == ([1234], [1.234])


@pytest.mark.parametrize("content", ["text,price\nok,1.234\n", "text;price;weight\nok;1.234;0.5\n"])
def test_point_is_decimal_without_such_signs(content):
    assert read_table(content.encode(), "a.csv").get_numbers("price") == [1.234]


@pytest.mark.parametrize("zone", ["GMT-5", "UTC+1", "GMT+5:30"])
def test_zone_offset_before_the_year(zone):
    assert parse_dates([f"Mon Mar 25 23:15:00 {zone} 2024"], format_location) == [date(2024, 3, 25)]


@pytest.mark.parametrize("price", ["3,50", "3,50 EUR"])
def test_decimal_comma_in_another_column_outweighs_a_version_number(price):
    table = read_table(f"text;count;version;price\nfine;1.234;2.1;{price}\n".encode(), "a.csv")
    with pytest.raises(InputError, match="--decimal"):
        table.get_numbers("count")
