"""The reader's options as form fields and serializer fields, for every upload of a table."""

from typing import Any

from django import forms
from rest_framework import serializers

from annotation.files.options import (
    DECIMAL_MARKS,
    MAX_HEADER_ROWS,
    OPTION_HELP,
    AmbiguousInputError,
    ReadOptions,
)

ACCEPTED_EXTENSIONS = ".csv,.tsv,.txt,.json,.jsonl,.ndjson,.xlsx,.parquet,.gz,.zip"
MAX_OPTION_LENGTH = 200


def _build_form_field(name: str) -> forms.CharField:
    return forms.CharField(required=False, max_length=MAX_OPTION_LENGTH, help_text=OPTION_HELP[name])


def _build_serializer_field(name: str) -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, max_length=MAX_OPTION_LENGTH, help_text=OPTION_HELP[name]
    )


class ReadOptionsForm(forms.Form):
    """Base class of upload forms. `{{ form }}` shows the subclass's fields, then these in a <details>."""

    template_name = "ui/read_options_form.html"

    sheet = _build_form_field("sheet")
    header = forms.NullBooleanField(
        label="First row",
        required=False,
        widget=forms.Select(
            choices=[("", "Detect"), ("true", "Names the columns"), ("false", "Is data like the rest")]
        ),
    )
    header_rows = forms.IntegerField(
        required=False, min_value=0, max_value=MAX_HEADER_ROWS, help_text=OPTION_HELP["header_rows"]
    )
    encoding = _build_form_field("encoding")
    roles = _build_form_field("roles")
    label_separator = _build_form_field("label_separator")
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[("", "Detect"), ("point", "Point: 1,234.5"), ("comma", "Comma: 1.234,5")],
    )

    def get_read_options(self) -> ReadOptions:
        """Raises InputError, so call it inside `attach_form_errors(form)`."""
        return ReadOptions.from_mapping(self.cleaned_data)

    def set_choices(self, error: AmbiguousInputError) -> None:
        """Show the error, and turn the field that resolves it into a list of the possible values."""
        self.fields[error.option].widget = forms.Select(
            {"data-offered-choice": True}, [("", "Choose"), *((value, value) for value in error.choices)]
        )
        self.add_error(None, str(error))

    def get_main_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name not in OPTION_HELP]

    def get_option_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in OPTION_HELP]


class ReadOptionsSerializer(serializers.Serializer[Any]):
    # Base class of upload serializers: pass `validated_data` to `ReadOptions.from_mapping`.
    header = serializers.BooleanField(default=None, allow_null=True, help_text=OPTION_HELP["header"])
    header_rows = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=0,
        max_value=MAX_HEADER_ROWS,
        help_text=OPTION_HELP["header_rows"],
    )
    encoding = _build_serializer_field("encoding")
    sheet = _build_serializer_field("sheet")
    roles = _build_serializer_field("roles")
    label_separator = _build_serializer_field("label_separator")
    decimal = serializers.ChoiceField(
        DECIMAL_MARKS, required=False, allow_blank=True, help_text=OPTION_HELP["decimal"]
    )
