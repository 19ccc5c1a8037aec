import json

import pytest

from annotation.files import ReadOptions, read_table
from inference.errors import InputError
from support.files import build_parquet, format_delimited

QUESTION, ANSWER = "Where is my new kettle?", "It ships on Monday."


def read_records(records, **options):
    return read_table(json.dumps(records).encode(), "a.json", options=ReadOptions(**options))


TICKETS = [
    {"id": 1, "group": {"name": "sales"}, "comments": [{"body": QUESTION}, {"body": ANSWER}]},
    {"id": 2, "group": None, "comments": [{"body": "The lid is loose"}]},
]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", "\n".join(map(json.dumps, TICKETS)).encode()),
        ("wrapped.json", json.dumps({"ok": True, "result": {"tickets": TICKETS}}).encode()),
        ("a.parquet", build_parquet(TICKETS)),
        ("a.csv", format_delimited([TICKETS[0], *(ticket.values() for ticket in TICKETS)]).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dotted_paths_are_columns(name, data):
    table = read_table(data, name)
    assert table.get_column("group.name") == ["sales", ""]
    assert table.get_texts() == [f"{QUESTION}\n\n{ANSWER}", "The lid is loose"]


def test_parent_of_nested_columns_lists_them():
    with pytest.raises(InputError, match=r"nested columns are 'group\.name'"):
        read_records(TICKETS).get_column("group")


def test_label_studio_export():
    results = [
        {"from_name": "topic", "type": "choices", "value": {"choices": ["bug", "urgent"]}},
        {"from_name": "stars", "type": "rating", "value": {"rating": 4}},
    ]
    table = read_records(
        [
            {"annotations": [{"result": results}], "data": {"text": "Broken"}},
            {"annotations": [], "data": {"text": "Fine"}},
        ]
    )
    assert table.detect_text_column() == "data.text"
    for column in ("annotations.result.topic", "annotations.result.value.choices"):
        assert table.get_labels(column).rows == [("bug", "urgent"), ()]
    assert table.get_numbers("annotations.result.stars") == [4, None]


def test_single_label_studio_result_is_named_by_its_control():
    result = {"from_name": "topic", "type": "choices", "value": {"choices": ["bug"]}}
    table = read_records([{"annotations": [{"result": [result]}]}])
    assert table.get_labels("annotations.result.topic").rows == [("bug",)]


def test_label_studio_choices_share_a_column_with_single_labels():
    table = read_records([{"topic": {"choices": ["bug", "urgent"]}}, {"topic": "idea"}])
    assert (table.columns, table.get_labels("topic").rows) == (["topic"], [("bug", "urgent"), ("idea",)])


def build_node(parent, role, text):
    return {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}


CONVERSATIONS = {
    "openai": {
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": QUESTION}, {"type": "image_url"}]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "content": "{}"},
            {"role": "assistant", "content": ANSWER},
        ]
    },
    "anthropic": {
        "system": "You are a helpful shop assistant.",
        "messages": [
            {"role": "user", "content": QUESTION},
            {"role": "user", "content": [{"type": "tool_result", "content": "42"}]},
            {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]},
        ],
    },
    "sharegpt": {"conversations": [{"from": "human", "value": QUESTION}, {"from": "gpt", "value": ANSWER}]},
    "claude": {"chat": [{"sender": "human", "text": QUESTION}, {"sender": "assistant", "text": ANSWER}]},
    "gemini": {
        "log": {
            "contents": [
                {"role": "user", "parts": [{"text": QUESTION}]},
                {"role": "model", "parts": [ANSWER]},
            ]
        }
    },
    "intercom": {
        "parts": [{"author": {"type": "user"}, "body": QUESTION}, {"author": {"type": "bot"}, "body": ANSWER}]
    },
    "bare list": [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}],
    "chatgpt": {
        "current_node": "c",
        "mapping": {
            "root": {"parent": None, "message": None},
            "a": build_node("root", "user", QUESTION),
            "b": build_node("a", "assistant", "A discarded answer"),
            "c": build_node("a", "assistant", ANSWER),
        },
    },
}


@pytest.mark.parametrize("layout", CONVERSATIONS)
def test_conversation_is_read_as_text(layout):
    table = read_records([CONVERSATIONS[layout]])
    assert table.get_texts() == [f"user: {QUESTION}\n\nassistant: {ANSWER}"]
    assert table.get_column(f"{table.detect_text_column()}.assistant") == [ANSWER]
    assert "holds conversations" in table.notes[0]
    assert read_records([CONVERSATIONS[layout]], roles="Human").get_texts() == [QUESTION]


@pytest.mark.parametrize("serialize", [json.dumps, repr])
def test_conversation_in_a_csv_cell(serialize):
    data = format_delimited([("id", "chat"), (1, serialize(CONVERSATIONS["bare list"]))]).encode()
    assert read_table(data, "a.csv", options=ReadOptions(roles="user")).get_texts() == [QUESTION]


def test_unknown_role_is_refused():
    with pytest.raises(InputError, match=r"no role 'agent'\. Its roles are 'user', 'assistant'"):
        read_records([CONVERSATIONS["sharegpt"]], roles="agent")


def test_raw_json_as_text_is_noted():
    table = read_table(
        format_delimited([("id", "text"), (1, '{"a": "one two"}'), (2, "Plain")]).encode(), "a.csv"
    )
    assert table.get_texts() == ['{"a": "one two"}', "Plain"]
    assert "raw JSON" in table.notes[0]


def test_mapping_from_ids_stays_one_column():
    assert read_records([{"text": "a", "votes": {f"user{n}": 1}} for n in range(200)]).columns == [
        "text",
        "votes",
    ]


@pytest.mark.parametrize(
    "messages",
    [
        [{"type": "human", "data": {"content": QUESTION}}, {"type": "ai", "data": {"content": ANSWER}}],
        [{"from": "human", "value": QUESTION}, {"from": "bard", "value": ANSWER}],
        [{"role": "user", "content": QUESTION}, {"type": "function_call", "name": "find_order"}],
        json.dumps([{"role": "user", "content": QUESTION}]),
    ],
)
def test_conversation_with_unusual_messages(messages):
    assert read_records([{"messages": messages}] * 2, roles="user").get_texts() == [QUESTION] * 2


@pytest.mark.parametrize(
    "document",
    [
        {"data": {"shop": {"tickets": {"nodes": [{"body": QUESTION}, {"body": ANSWER}]}}}},
        {"version": 1, "texts": [QUESTION, ANSWER]},
    ],
)
def test_wrapped_rows_are_not_joined_into_one(document):
    assert read_records(document).get_texts() == [QUESTION, ANSWER]
