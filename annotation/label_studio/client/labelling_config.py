"""Builds Label Studio's labelling config and task data for a question kind, and parses the results."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from annotation.voting.kinds import KINDS, build_presentation, get_choice_label

ANSWER_TAG_NAME = "answer"
GUIDELINE_FIELD = "guideline"
STYLE = """
.question { max-width: 52rem; margin: 0 auto; }
.question .part { margin-bottom: 12px; padding: 4px 16px 12px; border: 1px solid #8885; border-radius: 8px; }
.question .part h4 { margin: 8px 0 4px !important; font-size: 13px !important; opacity: .7; }
.question .part div { padding: 0 !important; font-size: 17px; overflow-wrap: anywhere; }
.question .part span { unicode-bidi: plaintext; }
.question .part:has(.lsf-richtext__line:only-child:empty) { display: none; }
"""


def build_labelling_config(kind: str, choices: Sequence[str], has_guidelines: bool = False) -> str:
    """Return the XML config that shows a question of `kind` and offers `choices` with hotkeys."""
    fields = KINDS[kind].fields
    presentation = build_presentation(kind, {}, choices)
    root = Element("View", className="question")
    SubElement(root, "Style").text = STYLE
    SubElement(root, "Header", value=presentation.prompt, size="3")
    for field, label in fields.items():
        _add_text_view(root, field, label)
    answer = SubElement(
        root, "Choices", name=ANSWER_TAG_NAME, toName=list(fields)[-1], choice="single-radio", required="true"
    )
    for option in presentation.options:
        SubElement(answer, "Choice", value=option.label, alias=option.value, hotkey=option.key)
    if has_guidelines:
        _add_text_view(root, GUIDELINE_FIELD, "Guideline")
    indent(root)
    return tostring(root, encoding="unicode")


def _add_text_view(root: Element, field: str, label: str) -> None:
    part = SubElement(root, "View", className="part")
    SubElement(part, "Header", value=label, size="6")
    # Text, unlike HyperText, does not interpret markup.
    SubElement(part, "Text", name=field, value=f"${field}")


def build_task_data(
    kind: str, subject: Mapping[str, str], guideline_text: str | None = None
) -> dict[str, str]:
    """Return a task's `data`. Every account can read all of it, so it holds only the displayed texts."""
    data = {field: subject.get(field, "") for field in KINDS[kind].fields}
    return data if guideline_text is None else data | {GUIDELINE_FIELD: guideline_text or KINDS[kind].guide}


def parse_choice(result: object, kind: str, choices: Sequence[str]) -> str | None:
    """Return the choice in an annotation's `result`: "" if it has none, None if unknown or several."""
    selected_values: list[object] = []
    for item in result if isinstance(result, list) else []:
        if (
            isinstance(item, dict)
            and item.get("from_name") == ANSWER_TAG_NAME
            and isinstance(item.get("value"), dict)
        ):
            values = item["value"].get("choices", [])
            selected_values += values if isinstance(values, list) else [values]
    if not selected_values:
        return ""
    if len(selected_values) > 1:
        return None
    # Label Studio's editor submits a choice's alias, but scripts often send the label.
    return next(
        (choice for choice in choices if selected_values[0] in (choice, get_choice_label(kind, choice))), None
    )
