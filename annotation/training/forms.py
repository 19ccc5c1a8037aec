from django import forms

from annotation.registry.models import ModelRole
from annotation.training.models import Schedule
from annotation.training.services.runs import MAX_SEED, MAX_STEP_COUNT


class RetrainForm(forms.Form):
    role = forms.ChoiceField(
        label="Model",
        choices=[
            (ModelRole.VERIFIER, "Verifier: judges whether a description holds for a text"),
            (ModelRole.PROPOSER, "Proposer: writes candidate descriptions"),
            (ModelRole.GENERATOR, "Generator: writes samples to vote on"),
            (ModelRole.PAIRWISE, "Pairwise verifier: for the paper's method"),
        ],
    )
    base = forms.CharField(
        label="Base model",
        required=False,
        max_length=500,
        help_text="A hub name, or a folder on the worker. By default, the configured one.",
    )
    steps = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MAX_STEP_COUNT,
        help_text="Leave it empty to fit the pool's size.",
    )
    seed = forms.IntegerField(required=False, initial=0, min_value=0, max_value=MAX_SEED)
    all_layers = forms.BooleanField(label="Tune the lower layers too, which is slower", required=False)

    def clean_seed(self) -> int:
        return self.cleaned_data["seed"] or 0


class ScheduleForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Schedule
        fields = ["enabled", "interval_hours", "new_verdicts", "base"]
