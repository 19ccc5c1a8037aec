from django import forms

from annotation.accounts.models import User
from annotation.label_studio.selectors.campaigns import get_sendable_campaigns
from inference.errors import InputError


class ConnectionForm(forms.Form):
    url = forms.CharField(
        label="Address", max_length=2000, widget=forms.URLInput({"placeholder": "https://labels.example.org"})
    )
    token = forms.CharField(
        max_length=4100,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="A personal access token or a legacy token, from Account & Settings in Label Studio. "
        "It is never shown again.",
    )


class CampaignForm(forms.Form):
    campaign = forms.ModelChoiceField(get_sendable_campaigns(), empty_label=None)


class ExportForm(forms.Form):
    file = forms.FileField(label="Exported JSON file")


class DecisionForm(forms.Form):
    retract = forms.BooleanField(required=False)
    annotation = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    # When the page was rendered. A decision on all deletions must exclude later ones.
    as_of = forms.DateTimeField()


class LinkForm(forms.Form):
    username = forms.CharField(max_length=150)

    def get_user(self) -> User:
        """Return the user named in the form. Raise InputError if there is none."""
        user = self.is_valid() and User.objects.filter(username__iexact=self.cleaned_data["username"]).first()
        if not user:
            raise InputError("Nobody here has that username. The People page lists them.")
        return user
