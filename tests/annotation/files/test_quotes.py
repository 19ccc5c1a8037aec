import csv
import io

import pytest

from annotation.files import read_table
from inference.errors import InputError
from support.files import format_delimited


@pytest.mark.parametrize("separator", [",", "\t"])
def test_stray_quotes_merge_no_rows(separator):
    texts = [
        '"Never closed',
        "plain",
        'ends with one"',
        '"Quoted" at the start',
        'a 5" nail',
        "last",
        '"Open',
    ]
    lines = "".join(f"{'ham' if n % 2 else 'spam'}{separator}{text}\n" for n, text in enumerate(texts))
    assert read_table(lines.encode(), "a.csv").get_column(2) == texts


def build_texts_with_stray_quotes(count):
    texts = [f"Review number {n} was fine" for n in range(count)]
    texts[count - 50], texts[count - 9] = '"Great phone', 'The screen is 6"'
    return texts


def test_valid_file_is_not_repaired():
    rows = [(str(n), f"Order {n} is open") for n in range(50)]
    rows[9] = "9", "See these orders\n10,it broke\n11,it is late"
    table = read_table(format_delimited([("id", "text"), *rows]).encode(), "a.csv")
    assert (list(table.iter_rows()), table.notes) == (rows, [])
    assert table.format_location(10) == "a.csv, row 12"


@pytest.mark.parametrize("first", [lambda n: f"T-{n}", lambda n: "ab"[n % 2] if n < 300 else "late"])
def test_stray_quotes_merge_no_rows_beside_ids_or_labels_that_come_late(first):
    texts = build_texts_with_stray_quotes(400)
    texts[20] = '"Invalid" by the rules of CSV'
    lines = "".join(f"{first(n)},{text}\n" for n, text in enumerate(texts))
    table = read_table(f"key,text\n{lines}".encode(), "a.csv")
    assert (table.get_column("text"), table.notes) == (texts, [])


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("starts", [["sku1", "sku2", "sku3", "sku4"], ["yes", "no", "yes", "maybe"]])
def test_a_list_inside_a_text_is_not_taken_for_rows(starts, separator):
    rows = [(f"T-{n}", f"Ticket number {n} is open") for n in range(20)]
    rows[9] = "T-9", "\n".join(["Please see to these:", *(f"{start}{separator}it broke" for start in starts)])
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("id", "text"), *rows])
    assert list(read_table(content.getvalue().encode(), "a.csv").iter_rows()) == rows


@pytest.mark.parametrize("template", ["{text}", "{number},{text}"])
def test_valid_cell_whose_lines_look_like_rows_is_noted(template):
    lines = [
        template.format(number=n, text=text) for n, text in enumerate(build_texts_with_stray_quotes(100))
    ]
    table = read_table("\n".join([template.format(number="id", text="text"), *lines]).encode(), "a.csv")
    assert len(table) == 59
    assert table.notes[0].startswith("a.csv, row 52: its lines are one text")


@pytest.mark.parametrize(
    "ending", ['9,"The parcel, sadly, ca', '9,"Dear team\nit broke\nand', '9,"Dear team\nit broke\n', "9"]
)
def test_truncated_last_row_is_refused(ending):
    with pytest.raises(InputError, match=r"line 3: the last row .* cut off"):
        read_table(f"id,text\n8,It arrived in time\n{ending}".encode(), "a.csv")


def test_truncated_single_column_is_refused():
    with pytest.raises(InputError, match="cut off"):
        read_table(b'"text"\n"It arrived in time"\n"It arr', "a.csv")


@pytest.mark.parametrize(("label", "note_count"), [("bill", 1), ("billing", 0), ("bill\n", 0)])
def test_truncated_last_label_is_noted(label, note_count):
    table = read_table(f"text,label\na,billing\nb,billing\nc,{label}".encode(), "a.csv")
    assert sum("may be cut off" in note for note in table.notes) == note_count


def test_tab_separated_text_without_quoting_keeps_its_quotes():
    texts = ['"Great phone', 'a 5" screen', 'it is 6"', '"fine"']
    assert read_table("".join(f"ham\t{text}\n" for text in texts).encode(), "a.tsv").get_column(2) == texts


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "letter",
    ["Hello\nWell, yes\nNo, thanks\nSo, then\nBest, Kim", "Hi team,\nit came late,\nand wet,\nso sad,\nKim"],
)
def test_a_letter_with_a_comma_on_each_line_stays_one_text(letter, step):
    rows = [(f"T-{n}", letter)[::step] for n in range(5)]
    assert (
        list(read_table(format_delimited([("id", "text")[::step], *rows]).encode(), "a.csv").iter_rows())
        == rows
    )


def test_unclosed_quotes_are_repaired_in_linear_time(monkeypatch):
    consumed_lines, reader = [], csv.reader
    monkeypatch.setattr(
        csv,
        "reader",
        lambda lines, **options: reader((consumed_lines.append(1) or line for line in lines), **options),
    )
    data = "size,text\n" + "".join(f'{n}","Great deal\n' for n in range(2000))
    assert len(read_table(data.encode(), "a.csv")) == 2000
    assert len(consumed_lines) < 10 * 2000


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_lines_of_prose_are_not_cut_at_their_commas(name):
    lines = ["Well, it works", "[sic], he wrote\x0cand left", "No, thanks", "Yes, please do"]
    assert read_table("\n".join(lines).encode(), name).cells == [lines]


def test_a_single_named_column_keeps_commas_with_or_without_quotes():
    assert read_table(b'text\none,two\n"three, four"\n', "a.csv").get_column("text") == [
        "one,two",
        "three, four",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"It broke\nThanks, Kim"\n2,"It is late\nThanks, Kim\n'),
        ("a.tsv", 'id\ttext\n1\tIt broke\n2\t"He said ""no"" to m'),
    ],
)
def test_truncated_cell_is_not_repaired_into_rows(name, content):
    with pytest.raises(InputError, match="cut off"):
        read_table(content.encode(), name)


@pytest.mark.parametrize("block_size", [9, 500_000])
@pytest.mark.parametrize("last_row", ["c", "c,bill"])
@pytest.mark.parametrize("blank_row", [",", "  "])
def test_row_before_an_unterminated_blank_row_is_not_truncated(monkeypatch, block_size, last_row, blank_row):
    monkeypatch.setattr("annotation.files.source.BLOCK_SIZE", block_size)
    content = "text,label\n" + "a,billing\n" * 250 + f"{last_row}\n{blank_row}"
    table = read_table(content.encode(), "a.csv")
    assert len(table) == 251
    assert not any("cut off" in note for note in table.notes)


def test_stray_quotes_are_repaired_if_the_parser_fails_only_in_a_later_block(monkeypatch):
    monkeypatch.setattr("annotation.files.source.BLOCK_SIZE", 9)
    content = "label,text\n" + "ham,some text\n" * 250 + 'a,"b\nc",d\na,"b" c\n'
    assert list(read_table(content.encode(), "a.csv").iter_rows())[250:] == [
        ("a", '"b'),
        ('c"', "d"),
        ("a", '"b" c'),
    ]


@pytest.mark.parametrize("ending", ['a,"truncated', 'a,"two\nlines"\n'])
def test_first_invalid_row_is_reported_by_its_line_whatever_follows(ending):
    content = "label,text\n" + "ham,some text\n" * 250 + f"a,b,c\n{ending}"
    with pytest.raises(InputError, match="line 252: 3 cells"):
        read_table(content.encode(), "a.csv")
