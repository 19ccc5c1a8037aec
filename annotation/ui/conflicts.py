"""Optimistic concurrency control for pages.

A form carries a signed copy of the state that its page showed. The view compares it with the current state.
"""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core import signing
from django.forms.utils import pretty_name
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator, normalize_newlines

from inference.errors import InputError

STATE_FIELD = "expected_state"
MAX_VALUE_LENGTH = 200

type State = dict[str, Any]


class ConflictError(InputError):
    """The request was based on a state that has changed since. Its HTTP status is 409."""


def render_state_input(state: Mapping[str, object]) -> str:
    """Return the hidden input that carries `state`, a mapping from labels to values."""
    signed_state = signing.Signer(salt=STATE_FIELD).sign_object(_normalize_state(state), compress=True)
    return format_html('<input type="hidden" name="{}" value="{}">', STATE_FIELD, signed_state)


def check_state(request: HttpRequest, current_state: Mapping[str, object]) -> None:
    """Raise ConflictError if `current_state` differs from the form's `{% state_input %}`."""
    expected, current = _read_expected_state(request), _normalize_state(current_state)
    if names := _get_changed_names(expected, current):
        changes = [format_change(pretty_name(name), expected[name], current[name]) for name in names]
        raise ConflictError(
            "\n".join(["Nothing was saved, because this has changed since you opened the page.", *changes])
        )


def detect_edit_conflict(request: HttpRequest, form: forms.BaseForm) -> None:
    """Give an edit form its `state_input`, and make it invalid if it would overwrite a newer value.

    After a conflict, each field that the user did not edit holds its current value, so a second submission
    saves only the user's own edits.
    """
    fields = {
        field.name: field
        for field in form
        if field.name in form.initial and not isinstance(field.field.widget, forms.PasswordInput)
    }
    current = _normalize_state(
        {name: field.field.prepare_value(field.initial) for name, field in fields.items()}
    )
    form.state_input = render_state_input(current)  # type: ignore[attr-defined]
    expected = _read_expected_state(request)
    posted = _normalize_state({name: field.data for name, field in fields.items()})
    names = [name for name in _get_changed_names(expected, current) if posted[name] != current[name]]
    if not names:
        return
    form.data = data = request.POST.copy()
    changes = []
    for name in names:
        field, value = fields[name], current[name]
        labels = _get_choice_labels(field.field)
        old, new = (labels.get(str(version), version) for version in (expected[name], value))
        changes.append(format_change(str(field.label), old, new))
        if posted[name] == expected[name]:
            data.setlist(field.html_name, value if isinstance(value, list) else [str(value)])
    advice = "The form now holds these values, except where you edited it. Check it, and save again."
    heading = "Nothing was saved, because this has changed since you opened the form."
    form.add_error(None, "\n".join([heading, *changes, advice]))


def format_change(label: str, old: object, new: object) -> str:
    return f"{label}: was {_format_value(old)}, is now {_format_value(new)}."


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value in ("", None, []):
        return "empty"
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"“{Truncator(text).chars(MAX_VALUE_LENGTH)}”"


def _get_choice_labels(field: forms.Field) -> dict[str, object]:
    return {str(value): label for value, label in getattr(field, "choices", []) if value != ""}


def _get_changed_names(expected: State, current: State) -> list[str]:
    return [name for name in current if name in expected and expected[name] != current[name]]


def _read_expected_state(request: HttpRequest) -> State:
    if STATE_FIELD not in request.POST:
        return {}
    try:
        return dict(signing.Signer(salt=STATE_FIELD).unsign_object(request.POST[STATE_FIELD]))
    except signing.BadSignature:
        raise ConflictError("This form has expired. Open the page again.") from None


def _normalize_state(state: Mapping[str, object]) -> State:
    return {name: _normalize_value(value) for name, value in state.items()}


def _normalize_value(value: object) -> object:
    """Return the JSON value that a browser would post back for `value`."""
    if isinstance(value, bool):
        return value
    if isinstance(value, list | tuple):
        return sorted(str(item) for item in value)
    return "" if value is None else normalize_newlines(str(value)).strip()
