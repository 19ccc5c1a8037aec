import pytest

from annotation.files import ReadOptions, read_table, source
from inference.errors import InputError
from support.files import SAVED_FILES, format_delimited

ENGLISH = [f"Order {n} has not arrived yet" for n in range(300)]
RUSSIAN = "Заказ привезли вовремя, но коробка была помята"


def encode_texts(texts, encoding):
    return format_delimited([("id", "text"), *enumerate(texts)]).encode(encoding)


def test_control_characters_do_not_hide_utf8():
    line = "café \x1b[32mgreen\x1b[0m \x01\x02"
    assert read_table(line.encode(), "a.txt").cells == [[line]]


@pytest.mark.parametrize("text", ["café \x1b[32mgreen\x1b[0m \x01\x02", "1;1.234;;\n" * 300 + "2;2,5;;café"])
def test_undetectable_encoding_is_asked_for(text):
    with pytest.raises(InputError, match="--encoding"):
        read_table(text.encode("cp1252"), "a.csv")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", RUSSIAN),
        ("koi8-r", RUSSIAN),
        ("shift_jis", "注文した商品が壊れていたので返品したいです"),
        ("iso2022_jp", "注文した商品が壊れていたので返品したいです"),
        ("gb18030", "我订购的商品到现在还没有送到"),
        ("euc-kr", "주문한 상품이 아직 도착하지 않았습니다"),
        ("cp1250", "Przesyłka dotarła za późno i była uszkodzona"),
        ("cp1252", "Le colis n’est pas arrivé, et il a coûté 5 €"),
        ("utf-16-le", RUSSIAN),
        ("utf-16-be", "Le café est froid"),
    ],
)
def test_encoding_is_detected(encoding, text):
    texts = [text] * 5
    assert read_table(encode_texts(texts, encoding), "a.csv").get_column("text") == texts


@pytest.mark.parametrize(
    "text",
    [
        "The café was shut",
        "It cost £20",
        "I don’t like it",
        "It’s fine",
        "A “deal”",
        "Size 7½",
        "Größe",
        "piñata",
    ],
)
def test_cp1252_with_one_accent(text):
    assert read_table(encode_texts([*ENGLISH, text], "cp1252"), "a.csv").get_column("text")[-1] == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_first_accent_after_the_detection_limit(monkeypatch, encoding):
    monkeypatch.setattr(source, "MAX_DETECTION_BYTES", 500)
    texts = [*ENGLISH, "The café was shut"]
    assert read_table(encode_texts(texts, encoding), "a.csv").get_column("text") == texts


@pytest.mark.parametrize(
    "text",
    ['<meta charset="koi8-r">', "# coding: latin-1", "~{<:Ky2;~}", "+AGEAYg-", "\x1b\x01", "OggS \x02"],
)
def test_no_content_makes_utf8_look_like_another_encoding(text):
    for lines in ([text] * 300 + ["café"], [f"{text} é"]):
        table = read_table("\n".join(lines).encode(), "a.txt")
        assert (table.cells, table.notes) == ([lines], [])


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [("utf-8", "cp1252", "café"), ("cp1252", "utf-8", "café"), ("cp1251", "utf-8", RUSSIAN)],
)
def test_mixed_encodings_are_refused(first, second, text):
    data = f"text\n{text}\n".encode(first) + f"{text}\n".encode(second)
    with pytest.raises(InputError, match=r"not all in one encoding: .*--encoding"):
        read_table(data, "a.csv")


def test_legacy_line_that_is_valid_utf8_by_chance():
    texts = ["Замовлення привезли вчасно, але коробка була пошкоджена", "Ні"] * 5
    assert read_table(encode_texts(texts, "cp1251"), "a.csv").get_column("text") == texts


def test_encoding_option_overrides_detection():
    table = read_table("text\nДа\n".encode("cp866"), "a.csv", options=ReadOptions(encoding="cp866"))
    assert (table.cells, table.notes) == ([["Да"]], [])
    assert (
        read_table(SAVED_FILES["bom.csv"], "a.csv", options=ReadOptions(encoding="UTF8")).columns[0]
        == "label"
    )
    with pytest.raises(InputError, match="not all in one encoding"):
        read_table(SAVED_FILES["cp1252.csv"], "a.csv", options=ReadOptions(encoding="utf-8"))
    with pytest.raises(InputError, match="not all in one encoding"):
        read_table(SAVED_FILES["clean.csv"], "a.csv", options=ReadOptions(encoding="utf-16"))
