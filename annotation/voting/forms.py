from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms import BoundField

from annotation.files import AmbiguousInputError
from annotation.ui.forms import attach_form_errors
from annotation.ui.read_options import ACCEPTED_EXTENSIONS, ReadOptionsForm
from annotation.voting.kinds import KINDS
from annotation.voting.models import Campaign, Channel, PayoutBatch
from annotation.voting.models.campaigns import MAX_INVITE_SLOTS
from annotation.voting.services.review import REVIEW_ACTIONS
from annotation.voting.services.workers import STATUS_ACTIONS
from annotation.voting.settings import VOTE_LIMIT_VARIABLE, DefaultCampaignSettings
from inference.errors import InputError

SETTING_GROUPS = {
    "Basics": ["name", "channel", "open_to_all", "instructions"],
    "Rule": ["rule", "votes_per_question", "confidence"],
    "Pay": ["pay_per_vote", "budget", "currency", "questions_per_person"],
    "Quality": ["gold_share", "min_gold_accuracy", "min_seconds", "lease_seconds"],
    "Joining": ["consent", "completion_code", "screen_out_code", "qualify"],
}
SETTING_NAMES = [name for names in SETTING_GROUPS.values() for name in names]
VOTING_CHANNELS = [(channel.value, channel.label) for channel in (Channel.PAGE, Channel.LABEL_STUDIO)]
# Values of the form's `open_to_all`. With the default, setting a pay restricts voting to invitees.
OPEN_WHILE_UNPAID, ALWAYS_OPEN = "on", "always"


class CampaignForm(forms.ModelForm[Campaign]):
    channel = forms.ChoiceField(choices=VOTING_CHANNELS, label="Where people vote")
    open_to_all = forms.ChoiceField(
        choices=[
            (OPEN_WHILE_UNPAID, "Every account if unpaid, only the invited if paid"),
            (ALWAYS_OPEN, "Every account, even if paid"),
            ("", "Only the invited"),
        ],
        required=False,
        label="Who may vote",
        help_text="Guests who came by an invite link see only that campaign.",
    )

    class Meta:
        model = Campaign
        fields = SETTING_NAMES
        widgets = {name: forms.Textarea({"rows": 4}) for name in ("instructions", "consent")}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name in ("pay_per_vote", "budget"):
            if amount := self.initial.get(name):
                self.initial[name] = f"{amount.normalize():f}"
        access = ALWAYS_OPEN if self.instance.pay_per_vote else OPEN_WHILE_UNPAID
        self.initial["open_to_all"] = access if self.instance.open_to_all else ""
        if self.instance.is_default and DefaultCampaignSettings.load().votes_per_question:
            self.fields["votes_per_question"].disabled = True
            self.fields["votes_per_question"].help_text = f"Set by {VOTE_LIMIT_VARIABLE}."

    def clean(self) -> dict[str, Any]:
        super().clean()
        access, is_paid = self.cleaned_data.get("open_to_all"), self.cleaned_data.get("pay_per_vote")
        is_open = access == ALWAYS_OPEN or (access == OPEN_WHILE_UNPAID and not is_paid)
        return self.cleaned_data | {"open_to_all": is_open}

    def get_field_groups(self) -> dict[str, list[BoundField]]:
        return {title: [self[name] for name in names] for title, names in SETTING_GROUPS.items()}


class QuestionForm(forms.Form):
    """One question of the given kind."""

    def __init__(self, kind: str, **options: Any) -> None:
        super().__init__(**options)
        for field, label in KINDS[kind].fields.items():
            self.fields[field] = forms.CharField(label=label, widget=forms.Textarea({"rows": 2}))
        self.fields["gold_answer"] = forms.ChoiceField(
            choices=[("", "None: ask the crowd"), *KINDS[kind].choices.items()],
            required=False,
            help_text="With an answer, this becomes a hidden test of the workers. Choose clear cases.",
        )


class InviteCapacityForm(forms.Form):
    capacity = forms.IntegerField(label="Places", min_value=1, max_value=MAX_INVITE_SLOTS, initial=50)


class InviteForm(InviteCapacityForm):
    days = forms.IntegerField(label="Valid for days", min_value=1, max_value=365, initial=7)
    for_prolific = forms.BooleanField(label="For a Prolific study", required=False)


class FileForm(ReadOptionsForm):
    file = forms.FileField(widget=forms.FileInput({"accept": ACCEPTED_EXTENSIONS}))
    roles = label_separator = None  # type: ignore[assignment]


class EnrolmentStatusForm(forms.Form):
    status = forms.ChoiceField(choices=[(status, status) for status in STATUS_ACTIONS])
    reason = forms.CharField(max_length=500, required=False)


class ProlificIdsForm(forms.Form):
    """The query parameters that Prolific adds to an invite link."""

    PROLIFIC_PID = forms.RegexField(r"^[0-9A-Za-z]{1,64}\Z", strip=True)
    STUDY_ID = forms.RegexField(r"^[0-9A-Za-z]{1,64}\Z", strip=True)
    SESSION_ID = forms.RegexField(r"^[0-9A-Za-z]{1,64}\Z", strip=True)


class BatchForm(forms.Form):
    prolific_study = forms.CharField(max_length=64, required=False)
    include_rejected = forms.BooleanField(required=False)


class SettlementForm(forms.Form):
    status = forms.ChoiceField(
        choices=[(status, status) for status in (PayoutBatch.Status.PAID, PayoutBatch.Status.VOIDED)]
    )


class ReviewForm(forms.Form):
    action = forms.ChoiceField(choices=REVIEW_ACTIONS.items(), required=False)
    choice = forms.CharField(max_length=40, required=False)
    note = forms.CharField(max_length=500, required=False)


def validate_form(form: forms.BaseForm) -> dict[str, Any]:
    """Return the cleaned data of a form that is not rendered with its errors, or raise InputError."""
    if not form.is_valid():
        raise InputError(
            " ".join(f"{name}: {' '.join(map(str, errors))}" for name, errors in form.errors.items())
        )
    return form.cleaned_data


@contextmanager
def show_read_errors(form: FileForm) -> Iterator[None]:
    """Show an InputError on the file field. An ambiguous file's error offers the values that resolve it."""
    with attach_form_errors(form, "file"):
        try:
            yield
        except AmbiguousInputError as error:
            if error.option not in form.fields:
                raise
            form.set_choices(error)
