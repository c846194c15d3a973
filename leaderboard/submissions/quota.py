"""What a team has used of a phase's limits. Days are those of UTC."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q
from django.utils import timezone

from leaderboard.challenges.models import Phase
from leaderboard.submissions.models import Charge
from leaderboard.teams.models import Team
from scoring.errors import counted


@dataclass(frozen=True)
class Allowance:
    """An entry in flight holds a place, which it gives back unless it is scored."""

    phase: Phase
    today: int
    total: int
    in_flight: int
    failures_today: int
    resets: datetime

    @classmethod
    def of(cls, phase: Phase, team: Team | None) -> "Allowance":
        midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
        today, free = Q(created__gte=midnight), Q(charge=Charge.FREE)
        uploads = phase.uploads.filter(team=team, finished=False).aggregate(
            today=Count("pk", filter=today), total=Count("pk")
        )
        entries = phase.submissions.filter(team=team).aggregate(
            today=Count("pk", filter=today & ~free),
            total=Count("pk", filter=~free),
            held=Count("pk", filter=Q(charge=Charge.HELD)),
            failed=Count("pk", filter=today & free),
        )
        return cls(
            phase,
            today=uploads["today"] + entries["today"],
            total=uploads["total"] + entries["total"],
            in_flight=uploads["total"] + entries["held"],
            failures_today=entries["failed"],
            resets=midnight + timedelta(days=1),
        )

    @property
    def refusal(self) -> str | None:
        """Why the team cannot begin another entry now, if it cannot."""
        phase, again = self.phase, f"It resets on {self.resets:%-d %B} at 00:00 UTC."
        held = " An entry in flight holds a place until it is refused or cancelled."
        held *= bool(self.in_flight)
        if phase.total_quota and self.total >= phase.total_quota:
            return f"Your team has used its quota of {phase.total_quota} for this phase.{held}"
        if phase.daily_quota and self.today >= phase.daily_quota:
            return f"Your team has used its quota of {phase.daily_quota} a day. {again}{held}"
        if self.in_flight >= phase.in_flight:
            return (
                f"Your team has {counted(self.in_flight, 'upload')} in flight, which is the limit. "
                "Wait for one to be scored, or cancel one."
            )
        if self.failures_today >= phase.daily_failures:
            return (
                f"Your team has reached the day's limit of {phase.daily_failures} entries that are "
                f"not scored. {again} `cellboard check` finds what is wrong with a file."
            )
        return None
