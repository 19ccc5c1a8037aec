"""Flatten nested values into columns that are named by dotted paths, and convert chat logs to text.

The supported chat layouts are those of the OpenAI, Anthropic and Gemini APIs, ShareGPT, LangChain, Intercom,
and the exports of ChatGPT and Claude. Intercom's opening message is outside the list of turns, so it becomes
the separate column `source.body`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, starmap
from operator import add
from typing import Any

from annotation.files import limits
from annotation.files.cells import format_cell, format_list, normalize_text, parse_structure
from annotation.files.table import Table
from inference.errors import InputError

MAX_DEPTH = 8
MAX_NESTED_KEYS = 100  # An object with more distinct keys is a mapping from ids, and stays JSON.

_ROLE_ALIASES = {"human": "user", "prompter": "user", "developer": "system"}
_ROLE_ALIASES |= dict.fromkeys(("gpt", "chatgpt", "model", "bot", "ai"), "assistant")
_ROLE_ALIASES |= dict.fromkeys(("function", "function_call", "observation"), "tool")
_KNOWN_ROLES = {"user", "assistant", "system", "tool", "customer", "agent", "admin", "lead", "client"}
_KNOWN_ROLES |= {"visitor", "operator", "support", "contact", "end-user"}
_OBJECT_START = re.compile(r"\[?\{[^:]*:")
_SERIALIZED_CHAT = re.compile(r"""\[\s*\{\s*["'](role|from|content)["']""")
_CONTENT_KEYS = ("text", "content", "value", "body", "parts", "message", "utterance")


class Flattener:
    """Builds tables from the nested values of one file. A later table may have additional columns."""

    def __init__(self, template: Table) -> None:
        self._template = template
        self._selected_roles = list(filter(None, map(_normalize_role, template.options.roles.split(","))))
        self._roles: defaultdict[str, dict[str, None]] = defaultdict(dict)  # By path.
        self._names: dict[str, str] = {}  # By path.
        self._spellings: dict[str, str] = {}

    def build_table(self, values: Iterable[tuple[str, list[Any]]], positions: Sequence[int]) -> Table:
        """Return a table of `values`, which are pairs of a path and a column of nested values.

        Paths that differ only in letter case are one column, unless some row fills both.
        """
        columns = dict.fromkeys(self._names.values(), [""] * len(positions))
        for path, cells in chain.from_iterable(starmap(self._flatten_column, values)):
            name = self._names.get(path) or self._spellings.setdefault(normalize_text(path), path.strip())
            if any(existing := columns.get(name, [])):
                if any(map(all, zip(existing, cells, strict=True))):
                    name = f"{path} ({len(columns) + 1})" if path in columns else path
                else:
                    cells = list(map(add, existing, cells, strict=True))
            self._names[path], columns[name] = name, cells
            limits.check_shape(self._template.name, len(positions), len(columns))
        return replace(
            self._template, columns=list(columns), cells=list(columns.values()), positions=positions
        )

    def expand_json_cells(self, tables: Iterator[Table]) -> Iterator[Table]:
        """Append dotted columns for each column of a CSV file or sheet whose first cells are all objects."""
        first_table = next(tables)
        samples = enumerate(
            [cell for cell in cells[:200] if cell not in ("", "[]")] for cells in first_table.cells
        )
        objects = ((i, cells) for i, cells in samples if cells and all(map(_OBJECT_START.match, cells)))
        json_names = {i: first_table.columns[i] for i, cells in objects if all(map(parse_structure, cells))}
        for table in chain([first_table], tables):
            texts = ((name, table.cells[index]) for index, name in json_names.items())
            values = (
                (name, [parse_structure(cell) or cell.strip("[]") or None for cell in cells])
                for name, cells in texts
            )
            nested = self.build_table(values, table.positions)
            columns = dict(zip(nested.columns, nested.cells, strict=True))
            for index, name in json_names.items():
                if (cells := columns.pop(name, None)) and name in self._roles:
                    table.cells[index] = cells
            yield replace(table, columns=[*table.columns, *columns], cells=[*table.cells, *columns.values()])

    def report_roles(self) -> None:
        """Note which turns were read, after the last table. Raises InputError for an unknown role."""
        name, roles = self._template.name, list(dict.fromkeys(chain(*self._roles.values())))
        if roles and (unknown_roles := [role for role in self._selected_roles if role not in roles]):
            raise InputError(
                f"{name} has no role {unknown_roles[0][:40]!r}. Its roles are {format_list(roles)}."
            )
        note = f"holds conversations, read as the turns of {format_list([*filter(self._is_selected, roles)])}"
        for path in self._roles:
            self._template.add_note(f"{name}: column {path!r} {note}. Set the roles to choose others.")

    def _flatten_column(
        self, path: str, values: list[Any], depth: int = 0
    ) -> Iterator[tuple[str, list[str]]]:
        if depth < MAX_DEPTH and isinstance(values[0], str) and _SERIALIZED_CHAT.match(values[0]):
            values = [(isinstance(value, str) and parse_structure(value)) or value for value in values]
        with suppress(TypeError):
            yield path, list(map(str.strip, values))
            return
        types, objects = set(map(type, values)), []
        if depth < MAX_DEPTH and types & {dict, list}:
            objects = [self._convert_to_object(path, value) for value in values]
        if not 0 < len(keys := dict.fromkeys(chain.from_iterable(objects))) <= MAX_NESTED_KEYS:
            yield path, list(map(str, values) if types == {int} else map(format_cell, values))
            return
        for key in sorted(keys, key=bool):
            child_path, child_depth = (f"{path}.{key}", depth + 1) if key else (path, MAX_DEPTH)
            yield from self._flatten_column(child_path, [item.get(key) for item in objects], child_depth)

    def _is_selected(self, role: str) -> bool:
        return role in self._selected_roles if self._selected_roles else role not in ("system", "tool")

    def _convert_to_object(self, path: str, value: Any) -> dict[str, Any]:
        """Return the value's children by key. The key "" holds the value of `path` itself."""
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            if turns := _get_turns(value):
                return self._format_conversation(path, turns)
            value = _merge_objects(value)
        if not isinstance(value, dict):
            return {} if value is None or value == [] else {"": value}
        # Label Studio writes a single choice as a string, and several as {"choices": [...]}.
        is_choice = len(value) == 1 and value.keys() & {"choices", "taxonomy"} and not path.endswith(".value")
        return {"": next(iter(value.values()))} if is_choice and "{" not in repr(value)[1:] else value

    def _format_conversation(self, path: str, turns: list[tuple[str, str]]) -> dict[str, str]:
        roles = dict.fromkeys(role for role, _ in turns)
        self._roles[path] |= roles
        template = "{1}" if len(self._selected_roles) == 1 else "{0}: {1}"
        texts = {"": "\n\n".join(template.format(*turn) for turn in turns if self._is_selected(turn[0]))}
        for role in filter(_KNOWN_ROLES.__contains__, roles):
            texts[role] = "\n\n".join(content for turn_role, content in turns if turn_role == role)
        return texts


def _normalize_role(role: str) -> str:
    return _ROLE_ALIASES.get(role := normalize_text(role), role)


def _get_turns(messages: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Return each message's role and text, or nothing if these are not chat messages."""
    for key in ("role", "speaker", "from", "sender", "author", "author_type", "type"):
        values = [message.get(key) for message in messages]
        values = [item.get("role") or item.get("type") if isinstance(item, dict) else item for item in values]
        roles = [_normalize_role(value) if isinstance(value, str) else "" for value in values]
        is_known = [role in _KNOWN_ROLES or (role and key in ("role", "speaker")) for role in roles]
        if all(is_known) if key == "type" else any(is_known):
            contents = (_get_content(message) or _get_content(message.get("data")) for message in messages)
            return [(role or "other", text) for role, text in zip(roles, contents, strict=True) if text]
    return []


def _get_content(value: Any, depth: int = 0) -> str:
    """Return the text of a message or of its blocks, without images, tool calls and their results."""
    if isinstance(value, list) and depth < MAX_DEPTH:
        return "\n".join(filter(None, (_get_content(item, depth + 1) for item in value)))
    if isinstance(value, dict) and depth < MAX_DEPTH and value.get("type") != "tool_result":
        return next(filter(None, (_get_content(value.get(key), depth + 1) for key in _CONTENT_KEYS)), "")
    return value.strip() if isinstance(value, str) else ""


def _merge_objects(objects: list[dict[str, Any]]) -> dict[str, Any]:
    """Return one object with each key's values: a single value as it is, and several as one flat list."""
    values: defaultdict[str, list[Any]] = defaultdict(list)
    for item in objects:
        # A Label Studio result is also listed under the name of its control.
        if isinstance(item.get("from_name"), str) and isinstance(result := item.get("value"), dict):
            item = {item["from_name"]: result.get(str(item.get("type")), result.get("text"))} | item
        for key, value in item.items():
            values[key] += value if isinstance(value, list) else [] if value is None else [value]
    # A list stays one, so that its objects are merged in turn.
    list_keys = {key for item in objects for key, value in item.items() if isinstance(value, list)}
    return {key: items if len(items) != 1 or key in list_keys else items[0] for key, items in values.items()}
