from django import forms

from annotation.explanations.models import METHODS
from annotation.explanations.services.judgings import MAX_JUDGED_STATEMENT_COUNT
from annotation.ui.read_options import ReadOptionsForm
from annotation.voting.models.campaigns import MAX_VOTES
from inference.explain.results import MAX_INSTANTIATION_COUNT, MAX_SENTENCE_LENGTH, Method, Options


class ExplainForm(ReadOptionsForm):
    label_separator = decimal = None  # type: ignore[assignment]
    statements = forms.CharField(
        label="Statement",
        required=False,
        strip=False,  # Errors give line numbers.
        widget=forms.Textarea({"rows": 2, "placeholder": "John put an elephant into the fridge."}),
        help_text="One a line.",
    )
    premise = forms.CharField(
        required=False,
        max_length=MAX_SENTENCE_LENGTH,
        help_text="Optional. Without one, the statement is held against common sense.",
    )
    true = forms.BooleanField(label="Explain why it is true", required=False)

    file = forms.FileField(
        label="File of statements",
        required=False,
        help_text="In place of typing them. It may have a premise column.",
    )
    column = forms.CharField(required=False, help_text="The file's column of statements, by name or number.")
    method = forms.ChoiceField(choices=METHODS, initial=Options.method)
    instantiations = forms.IntegerField(
        min_value=1,
        max_value=MAX_INSTANTIATION_COUNT,
        initial=Options.instantiations,
        help_text="The most true statements to contrast with.",
    )
    demonstrations = forms.FileField(
        required=False,
        help_text="Your own examples: a table with the columns statement and correct, and optionally "
        "explanation and premise.",
    )


class JudgingForm(forms.Form):
    other_method = forms.ChoiceField(label="Compare with", choices=METHODS, initial=Method.NO_HINT)
    statements = forms.IntegerField(
        min_value=1,
        max_value=MAX_JUDGED_STATEMENT_COUNT,
        initial=50,
        help_text="The most to judge. Each makes up to seven questions.",
    )
    votes = forms.IntegerField(label="Votes a question", min_value=1, max_value=MAX_VOTES, initial=3)
