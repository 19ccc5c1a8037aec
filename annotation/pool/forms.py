from typing import Any

from django import forms
from django.urls import reverse_lazy

from annotation.pool.models import Hypothesis
from annotation.pool.selectors.campaigns import get_open_campaigns
from annotation.pool.selectors.search import LABEL_CHOICES, MAX_QUERY_LENGTH
from annotation.pool.services.bulk import Action
from annotation.pool.services.ideas import DEFAULT_IDEA_COUNT, MAX_IDEA_COUNT
from annotation.pool.validation import DEFAULT_SAMPLE_COUNT, MAX_HYPOTHESIS_LENGTH, MAX_SAMPLE_COUNT
from annotation.ui.read_options import ACCEPTED_EXTENSIONS, ReadOptionsForm
from inference.errors import InputError

ADVICE_ATTRIBUTES = {"hx-post": reverse_lazy("pool:advice"), "hx-trigger": "change", "hx-target": "#advice"}


class WordsField(forms.CharField):
    """A comma-separated list of words."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        text = super().clean(value)
        return text.split(",") if text else []


class HypothesisForm(forms.Form):
    text = forms.CharField(
        label="Hypothesis",
        max_length=MAX_HYPOTHESIS_LENGTH,
        help_text="One claim that completes “This text …”.",
        widget=forms.TextInput(
            {"placeholder": "is about gardening", "autocomplete": "off", **ADVICE_ATTRIBUTES}
        ),
    )
    contrast = forms.CharField(
        required=False,
        max_length=MAX_HYPOTHESIS_LENGTH,
        help_text="Optional. Negatives are written to this claim. Give one if a random text could well "
        "satisfy the hypothesis.",
    )
    forbidden_words = WordsField(
        required=False, help_text="With commas between them. No generated sample holds any form of these."
    )
    tags = WordsField(required=False, help_text="With commas between them.")


class EditForm(HypothesisForm):
    # Rewording a judged hypothesis leaves its fields unchanged, so a stale form is detected by this one.
    replacement = forms.CharField(label="Reworded as", required=False, widget=forms.HiddenInput)


class CampaignChoiceForm(forms.Form):
    """Adds the choice of a campaign as the last field, which is hidden while there is only the default."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        has_choice = get_open_campaigns().filter(is_default=False).exists()
        self.fields["campaign"] = forms.ModelChoiceField(
            get_open_campaigns(),
            required=False,
            empty_label="The usual one",
            widget=forms.Select if has_choice else forms.HiddenInput,
        )


class GenerateForm(CampaignChoiceForm):
    count = forms.IntegerField(
        label="Samples of each kind", min_value=1, max_value=MAX_SAMPLE_COUNT, initial=DEFAULT_SAMPLE_COUNT
    )


class AddForm(GenerateForm, HypothesisForm):
    forbidden_words = WordsField(
        required=False,
        help_text="No generated sample holds any form of these. Leave it empty for the suggested.",
    )


class BulkForm(GenerateForm):
    action = forms.ChoiceField(choices=Action.choices)
    tags = WordsField(required=False)
    count = forms.IntegerField(
        label="Samples of each kind",
        min_value=1,
        max_value=MAX_SAMPLE_COUNT,
        initial=DEFAULT_SAMPLE_COUNT,
        required=False,
    )
    ids = forms.ModelMultipleChoiceField(Hypothesis.objects.all(), required=False)
    all_matching = forms.BooleanField(required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # Sending is also how samples return to the default campaign from one that has closed.
        self.fields["campaign"].widget = forms.Select(choices=self.fields["campaign"].widget.choices)


class HypothesisFilter(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=MAX_QUERY_LENGTH, widget=forms.SearchInput)
    tag = forms.CharField(required=False, max_length=MAX_QUERY_LENGTH)
    status = forms.ChoiceField(choices=Hypothesis.Status.choices, required=False, widget=forms.HiddenInput)


class SampleFilter(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=MAX_QUERY_LENGTH, widget=forms.SearchInput)
    label = forms.ChoiceField(choices=[("", "Any"), *LABEL_CHOICES], required=False)
    before = forms.IntegerField(required=False, widget=forms.HiddenInput)


class SendForm(forms.Form):
    q = forms.CharField(label="Only hypotheses with these words", required=False, max_length=MAX_QUERY_LENGTH)
    tag = forms.CharField(label="Only hypotheses with this tag", required=False, max_length=MAX_QUERY_LENGTH)


class WriteForm(CampaignChoiceForm):
    texts = forms.CharField(label="Samples, one a line", strip=False, widget=forms.Textarea({"rows": 5}))
    holds = forms.TypedChoiceField(
        label="They are meant to",
        choices=[("yes", "satisfy the hypothesis"), ("no", "not satisfy it")],
        coerce=lambda choice: choice == "yes",
        initial="yes",
        widget=forms.RadioSelect,
    )
    vouched = forms.BooleanField(label="Count them as verified by a curator, without a vote", required=False)


class SampleForm(forms.Form):
    text = forms.CharField(label="Sample", widget=forms.Textarea({"rows": 4}))


class BrainstormForm(forms.Form):
    count = forms.IntegerField(
        label="Ideas", min_value=1, max_value=MAX_IDEA_COUNT, initial=DEFAULT_IDEA_COUNT
    )
    tag = forms.CharField(label="Only like those tagged", required=False, max_length=MAX_QUERY_LENGTH)


class ImportForm(CampaignChoiceForm, ReadOptionsForm):
    label_separator = decimal = None  # type: ignore[assignment]
    file = forms.FileField(
        widget=forms.FileInput({"accept": ACCEPTED_EXTENSIONS}),
        help_text="CSV, TSV, JSON, JSON Lines, XLSX or Parquet, with the columns <code>hypothesis</code>, "
        "<code>text</code> and <code>label</code>. The proposer prompts of Zhong et al. (2022) work too.",
    )


class ImportJobForm(forms.Form):
    job = forms.IntegerField(required=False)


def get_cleaned_data(form: forms.Form) -> dict[str, Any]:
    """Return the values of a form that is not rendered, or raise its errors as an `InputError`."""
    if not form.is_valid():
        messages = (
            f"{form[name].label}: {' '.join(map(str, errors))}" for name, errors in form.errors.items()
        )
        raise InputError(" ".join(messages))
    return form.cleaned_data
