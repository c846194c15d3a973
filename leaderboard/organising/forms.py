"""A challenge's own settings, and a phase's."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Challenge, Phase
from scoring.errors import examples

_MARKDOWN = "In Markdown. HTML and images stay text."


class ChallengeForm(forms.ModelForm):  # type: ignore[type-arg]
    people = forms.CharField(label="Organisers", help_text="Usernames, comma-separated.")

    class Meta:
        model = Challenge
        fields = ["title", "slug", "description", "rules", "credit", "team_size", "keep_days"]
        labels = {
            "slug": "Name in addresses",
            "credit": "Data credit",
            "team_size": "Largest team",
            "keep_days": "Days to keep files",
        }
        help_texts = {
            "slug": "Letters, digits and hyphens. It cannot be changed.",
            "description": _MARKDOWN,
            "rules": "Your own, such as prizes. The scoring rules are shown anyway.",
            "credit": "Who made the data, and its licence.",
            "keep_days": "Empty keeps them for good. Entries that count always keep theirs.",
        }
        widgets = {
            name: forms.Textarea({"rows": rows})
            for name, rows in (("description", 6), ("rules", 4), ("credit", 2))
        }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""
        if self.instance.pk:
            del self.fields["slug"]
            self.fields["people"].required = False
            self.initial["people"] = ", ".join(map(str, self.instance.organisers.order_by("pk")))

    def clean_people(self) -> list[User]:
        names = {name.strip() for name in self.cleaned_data["people"].split(",")} - {""}
        found = list(User.objects.filter(username__in=names))
        if unknown := names - {user.username for user in found}:
            raise ValidationError(f"There is no user {examples(sorted(unknown))}.")
        return found


class PhaseForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Phase
        fields = [
            *("name", "opens", "closes", "grace_hours", "daily_quota", "total_quota", "in_flight"),
            *("daily_failures", "counting", "is_final", "blind", "answers_public", "details_open"),
        ]
        labels = {
            "opens": "Opens, UTC",
            "closes": "Closes, UTC",
            "in_flight": "Entries in flight",
            "daily_failures": "Unscored entries a day",
            "counting": "What counts",
            "is_final": "A final",
            "answers_public": "The answers are public",
            "details_open": "Show everyone values per perturbation",
        }
        help_texts = {
            "opens": "Empty: with the challenge. A final stays shut until it has a date.",
            "grace_hours": "How long an upload that began in time may go on after the deadline.",
            "daily_quota": "Scored entries for each team. Empty: no limit.",
            "daily_failures": "Refused, failed and cancelled ones, which spend no quota.",
            "is_final": "Until it closes, it shares no target with any other phase.",
            "blind": "Scores are hidden until you reveal them.",
            "answers_public": "It then hides nothing, and says that scores can be copied.",
            "details_open": "They give the answers away.",
        }
        widgets = {
            name: forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
            for name in ("opens", "closes")
        }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""
        if self.instance.submissions.exists():
            self.fields["blind"].disabled = True
            self.fields["blind"].help_text = "It is fixed once the phase has entries."
        self.fields["closes"].disabled = self.instance.reveal_asked

    def clean(self) -> None:
        super().clean()
        dateless_final = self.cleaned_data.get("is_final") and not self.cleaned_data.get("opens")
        if dateless_final and self.instance.submissions.exists():
            self.add_error("opens", "A final that has entries needs the date on which it opened.")


def changes_in(form: forms.BaseForm) -> str:
    """For the audit log."""
    said = (f"{form[name].label}: {form[name].value() or 'none'}" for name in form.changed_data)
    return "; ".join(own if len(own) < 120 else f"{own[:120]}…" for own in said)
