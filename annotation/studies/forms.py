from collections.abc import Sequence
from typing import Any

from django import forms

from annotation.accounts.models import User
from annotation.studies.core.config import CONFIG_CLASSES
from annotation.studies.core.parameters import Parameter
from annotation.studies.models import Check, Dataset, Feedback
from annotation.studies.selectors.checks import list_reusable_campaigns
from annotation.studies.services.feedback import CONSENT_NOTICE
from annotation.ui.read_options import ACCEPTED_EXTENSIONS, ReadOptionsForm
from inference.describe.options import MAX_PHRASE
from inference.studies.check_sampling import MAX_QUESTIONS, MIN_QUESTIONS
from inference.studies.results import GroupResult, StudyType

MAX_TITLE_LENGTH = 80
# The title and the summary of each study type's tab.
STUDY_TYPE_TABS = {
    name: (config_class.title, config_class.summary) for name, config_class in CONFIG_CLASSES.items()
}


class HypothesisForm(forms.Form):
    group = forms.CharField(label="About", required=False, strip=False)
    hypothesis = forms.CharField(
        max_length=MAX_PHRASE, widget=forms.TextInput({"placeholder": "asks for help"})
    )

    def __init__(self, group_results: Sequence[GroupResult], show_names: bool, **options: Any) -> None:
        """With `show_names`, each group is listed with its best description, as a cluster needs."""
        super().__init__(**options)
        choices = [
            (item.name, f"{item.name}: {item.best.text}" if show_names and item.best else item.name)
            for item in group_results
        ]
        self.fields["group"].widget = (
            forms.Select(choices=choices) if len(group_results) > 1 else forms.HiddenInput()
        )
        subject = "that group" if len(group_results) > 1 else group_results[0].name
        self.fields["hypothesis"].label = f"A text of {subject} more often…"


class CheckForm(forms.Form):
    group = forms.CharField(widget=forms.HiddenInput, required=False)
    description = forms.CharField(widget=forms.HiddenInput)
    mode = forms.ChoiceField(label="People judge", choices=Check.Mode.choices)
    count = forms.IntegerField(
        label="Questions",
        initial=60,
        min_value=MIN_QUESTIONS,
        max_value=MAX_QUESTIONS,
    )
    campaign = forms.TypedChoiceField(coerce=int, empty_value=None, required=False)
    notice_accepted = forms.BooleanField(label="I may show these texts to those people")

    def __init__(self, owner: User, held_out_count: int, **options: Any) -> None:
        super().__init__(**options)
        if held_out_count < MAX_QUESTIONS:
            self.fields["count"].help_text = (
                f"The smaller group has {held_out_count} held-out texts, so at most {held_out_count} pairs "
                f"or {min(2 * held_out_count, MAX_QUESTIONS)} single texts can be asked."
            )
        campaign_choices = [
            (campaign.pk, f"{campaign} ({campaign.get_status_display().lower()})")
            for campaign in list_reusable_campaigns(owner)
        ]
        self.fields["campaign"].choices = [("", "A new one, for an admin to approve"), *campaign_choices]  # type: ignore[attr-defined]


class FeedbackForm(forms.Form):
    decision = forms.ChoiceField(choices=Feedback.Decision.choices)
    wording = forms.CharField(
        label="New wording", required=False, help_text="For Reword. It completes “A text…”."
    )
    training_consent = forms.BooleanField(
        label="Train the proposer on this", required=False, help_text=CONSENT_NOTICE
    )

    def __init__(self, can_consent: bool, **options: Any) -> None:
        super().__init__(**options)
        if not can_consent:
            del self.fields["training_consent"]

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        # The field is prefilled, so an unedited value is no new wording.
        if values.get("decision") != Feedback.Decision.REWORD and "wording" not in self.changed_data:
            values["wording"] = ""
        return values


class RatingForm(forms.Form):
    file = forms.FileField(
        help_text="A table with the columns task, system, rank, description and reference."
    )


class StudyForm(forms.Form):
    """The parameters of one study type, filled in with what the data set suggests."""

    def __init__(self, dataset: Dataset, study_type: StudyType, **options: Any) -> None:
        super().__init__(**options)
        self.dataset, self.config_class = dataset, CONFIG_CLASSES[study_type]
        self.parameters = {parameter.name: parameter for parameter in self.config_class.list_parameters()}
        self.initial.setdefault(
            "text", next(item["name"] for item in dataset.columns if item["kind"] == "text")
        )
        values = self.data if self.is_bound else self.initial
        if "other_text" in self.parameters and values.get("other_text"):
            for name in ("column", "a", "b"):
                del self.parameters[name]
        labels: list[str] = next(
            (item["values"] for item in dataset.columns if item["name"] == values.get("column")), []
        )
        for name, parameter in self.parameters.items():
            self.fields[name] = self._build_field(parameter, labels)
        if study_type == "compare":
            self._reload_main_fields_on_change("column", "other_text")

    def list_main_fields(self) -> list[forms.BoundField]:
        return [field for field in self if not self.parameters[field.name].is_advanced]

    def list_advanced_fields(self) -> list[forms.BoundField]:
        return [field for field in self if self.parameters[field.name].is_advanced]

    def has_advanced_input(self) -> bool:
        """Return whether an advanced field has an error or a changed value, and so must be shown."""
        return self.is_bound and any(
            field.errors or (field.name in self.changed_data and field.value())
            for field in self.list_advanced_fields()
        )

    def clean(self) -> dict[str, Any]:
        """Drop values equal to their defaults, so that a study stores only explicit choices."""
        return {
            name: value for name, value in self.cleaned_data.items() if value != self.parameters[name].default
        }

    def _build_field(self, parameter: Parameter, labels: Sequence[str]) -> forms.Field:
        is_required = parameter.is_required or parameter.name in self._list_required_names()
        options: dict[str, Any] = {"label": parameter.label, "required": is_required}
        empty_choice = [("", parameter.placeholder)] if parameter.placeholder else []
        attributes = {"title": parameter.help, "placeholder": parameter.placeholder}
        if parameter.kind == "column":
            choices = [(item["name"], _format_title(item)) for item in self.dataset.columns]
            empty_choice = [] if parameter.name == "text" else empty_choice or [("", "Choose a column")]
            return forms.ChoiceField(choices=empty_choice + choices, **options)
        if parameter.kind == "label" and labels:
            # A CharField accepts any spelling of a label.
            widget = forms.Select(choices=empty_choice + [(label, label) for label in labels])
            return forms.CharField(widget=widget, **options)
        options["initial"] = parameter.default
        if parameter.choices:
            return forms.ChoiceField(
                choices=empty_choice + [(item, item) for item in parameter.choices], **options
            )
        if parameter.value_type is bool and parameter.default is False:
            return forms.BooleanField(**options)
        if parameter.value_type is bool:
            # A checkbox cannot tell "no" from a request that omits the field.
            widget = forms.Select(
                choices=[*empty_choice, *zip(("True", "False"), parameter.boolean_labels, strict=True)]
            )
            return forms.NullBooleanField(widget=widget, **options)
        if parameter.value_type is tuple:
            return LinesField(
                label=parameter.label, required=False, widget=forms.Textarea(attributes | {"rows": 2})
            )
        if parameter.value_type is str:
            return forms.CharField(
                max_length=parameter.max_length, widget=forms.TextInput(attributes), **options
            )
        field_class = forms.IntegerField if parameter.value_type is int else forms.FloatField
        options |= {"min_value": parameter.minimum, "max_value": parameter.maximum}
        return field_class(widget=forms.NumberInput(attributes), **options)

    def _list_required_names(self) -> tuple[str, ...]:
        """Return the fields that only the form requires. The API infers them, and the form prefills them."""
        return ("text", "column", "a") if self.config_class.study_type == "compare" else ("text",)

    def _reload_main_fields_on_change(self, *names: str) -> None:
        for name in self.fields.keys() & names:
            self.fields[name].widget.attrs |= {
                "hx-get": f"{self.dataset.get_absolute_url()}?tool={self.config_class.study_type}",
                "hx-include": "#id_text, #id_goal, #id_effort",
                "hx-target": "#main-fields",
                "hx-select": "#main-fields",
                "hx-swap": "outerHTML",
            }


class LinesField(forms.CharField):
    """A text area that gives a tuple of its non-blank lines."""

    def clean(self, value: Any) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, super().clean(value).splitlines())))


def _format_title(column: dict[str, Any]) -> str:
    name, title = column["name"], column.get("title")
    return f"{name}: {title}"[:MAX_TITLE_LENGTH] if title and title != name else str(name)


class UploadForm(ReadOptionsForm):
    file = forms.FileField(
        allow_empty_file=True,
        widget=forms.FileInput({"accept": ACCEPTED_EXTENSIONS}),
        help_text="CSV, TSV, text with one item a line, JSON, JSON Lines, XLSX, Parquet or ZIP, up to 1 GB.",
    )
    other_file = forms.FileField(
        label="Texts to compare it with",
        required=False,
        allow_empty_file=True,
        widget=forms.FileInput({"accept": ACCEPTED_EXTENSIONS}),
        help_text="Only if your two groups are in separate files.",
    )
    name = forms.CharField(max_length=200, required=False, help_text="By default, that of the upload.")
