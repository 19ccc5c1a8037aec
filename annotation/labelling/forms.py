from typing import Any

from django import forms

from annotation.accounts.models import User
from annotation.labelling.import_export.codebook import (
    CodeSpec,
    parse_typed_codes,
    read_codebook,
    split_examples,
)
from annotation.labelling.models import MAX_TRAINING_BUDGET, MIN_TARGET_F1, MIN_TRAINING_BUDGET
from annotation.labelling.selectors import get_pool_codes, resolve_text_column
from annotation.labelling.services.projects import TEAM_NOTICE
from annotation.pool.models import Hypothesis
from annotation.studies.models import Dataset
from annotation.ui.read_options import ACCEPTED_EXTENSIONS, ReadOptionsForm
from inference.labelling.state import DEFAULT_TARGET_F1, DEFAULT_TRAINING_BUDGET

FILE_INPUT = forms.FileInput({"accept": ACCEPTED_EXTENSIONS})
MAX_NAME_LENGTH = 200


class CodesForm(forms.Form):
    hypotheses = forms.CharField(
        required=False,
        widget=forms.Textarea(
            {"rows": 6, "placeholder": "asks for a refund\nlost_card: reports a lost card"}
        ),
        help_text="One per line, each completing “This text …”. A word and a colon in front name it.",
    )
    codebook = forms.FileField(
        label="Or a codebook file",
        required=False,
        widget=FILE_INPUT,
        help_text="A column <code>hypothesis</code> and, if you like, <code>name</code>, "
        "<code>definition</code>, <code>yes_examples</code> and <code>no_examples</code>.",
    )
    pool_hypotheses = forms.ModelMultipleChoiceField(Hypothesis.objects.all(), required=False)

    def get_codes(self, user: User) -> list[CodeSpec]:
        """Return the codes of all three fields. Raise InputError if one of them is invalid."""
        data = self.cleaned_data
        return [
            *parse_typed_codes(data["hypotheses"]),
            *(read_codebook(data["codebook"]) if data["codebook"] else ()),
            *get_pool_codes(user, [hypothesis.pk for hypothesis in data["pool_hypotheses"]]),
        ]


class GoalForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH)
    target_f1 = forms.FloatField(
        label="Target F1",
        min_value=MIN_TARGET_F1,
        max_value=1,
        initial=DEFAULT_TARGET_F1,
        help_text="Asking about a hypothesis stops once its audit shows an F1 of at least this.",
    )
    training_budget = forms.IntegerField(
        min_value=MIN_TRAINING_BUDGET,
        max_value=MAX_TRAINING_BUDGET,
        initial=DEFAULT_TRAINING_BUDGET,
        help_text="The most training votes for each hypothesis. The audit adds about 50 to 400 questions.",
    )


class ProjectForm(CodesForm, GoalForm):
    name = forms.CharField(max_length=MAX_NAME_LENGTH, required=False)
    text_column = forms.ChoiceField(label="Column with the texts")
    team = forms.ChoiceField(
        label="Who votes",
        choices=[("", "Only I do"), ("1", "A team, by a majority of three")],
        required=False,
        initial="",
        widget=forms.RadioSelect,
        help_text=f"A team starts once an admin has approved its campaign. {TEAM_NOTICE}",
    )

    def __init__(self, dataset: Dataset, **options: Any) -> None:
        super().__init__(**options)
        _set_column_choices(self, dataset)

    def get_options(self) -> dict[str, Any]:
        options = {name: self.cleaned_data[name] for name in (*GoalForm.base_fields, "text_column")}
        return {**options, "team": bool(self.cleaned_data["team"])}


class GuidelineForm(forms.Form):
    definition = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}))
    yes_examples = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 3}), help_text="One per line."
    )
    no_examples = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 3}), help_text="One per line."
    )

    def get_content(self) -> tuple[str, list[str], list[str]]:
        data = self.cleaned_data
        return data["definition"], split_examples(data["yes_examples"]), split_examples(data["no_examples"])


class LabelFileForm(ReadOptionsForm):
    roles = None  # type: ignore[assignment]

    file = forms.FileField(widget=FILE_INPUT)
    text_column = forms.CharField(
        label="Column with the texts", required=False, help_text="By default, the same as in the data set."
    )


class RunForm(forms.Form):
    text_column = forms.ChoiceField(label="Column with the texts")

    def __init__(self, dataset: Dataset, **options: Any) -> None:
        super().__init__(**options)
        _set_column_choices(self, dataset)


class CorrectionForm(forms.Form):
    text_index = forms.IntegerField(min_value=0)
    label = forms.TypedChoiceField(choices=[("yes", "Yes"), ("no", "No")], coerce="yes".__eq__)


def _set_column_choices(form: forms.Form, dataset: Dataset) -> None:
    field = form.fields["text_column"]
    assert isinstance(field, forms.ChoiceField)
    field.choices = [
        (column["name"], (column.get("title") or column["name"])[:80]) for column in dataset.columns
    ]
    field.initial = resolve_text_column(dataset)
