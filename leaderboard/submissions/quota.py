"""What a team has used of a phase's limits. Days are those of UTC."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q
from django.utils import timezone

from leaderboard.challenges.models import Phase
from leaderboard.submissions.models import Charge, Submission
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
    def of(cls, phase: Phase, team: Team | None, moment: datetime | None = None) -> "Allowance":
        """Count what the team has used in all, and on the day of `moment`: by default today."""
        midnight = (moment or timezone.now()).replace(hour=0, minute=0, second=0, microsecond=0)
        resets = midnight + timedelta(days=1)
        today, free = Q(created__gte=midnight, created__lt=resets), Q(charge=Charge.FREE)
        # An upload with no checksum is timed by its last byte, which cannot come before today.
        begun_today = today | Q(checksum="") if timezone.now() < resets else today & ~Q(checksum="")
        uploads = phase.uploads.filter(team=team, finished=False).aggregate(
            today=Count("pk", filter=begun_today), total=Count("pk")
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
            resets=resets,
        )

    @property
    def used_quota(self) -> str | None:
        """The quota that has no place left, in words, if there is one."""
        if self.phase.total_quota and self.total >= self.phase.total_quota:
            return f"quota of {self.phase.total_quota} for this phase"
        if self.phase.daily_quota and self.today >= self.phase.daily_quota:
            return f"quota of {self.phase.daily_quota} a day"
        return None

    @property
    def refusal(self) -> str | None:
        """Why the team cannot begin another entry now, if it cannot."""
        phase, again = self.phase, f"It resets on {self.resets:%-d %B} at 00:00 UTC."
        if quota := self.used_quota:
            sentences = [f"Your team has used its {quota}."]
            if not phase.total_quota or self.total < phase.total_quota:
                sentences.append(again)
            if self.in_flight:
                sentences.append(
                    "An entry in flight holds a place until it is refused or cancelled."
                )
            return " ".join(sentences)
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


def take_place(submission: Submission) -> str | None:
    """Give an entry that was not scored its place in the quota back. Returns why not, if it cannot.

    Whatever scores such an entry later calls this first, under the challenge's lock.
    """
    phase, free = submission.phase.afresh(), Submission.objects.filter(charge=Charge.FREE)
    if not free.filter(pk=submission.pk).exists():
        return None
    if phase.revealed:
        return "The phase's scores are revealed, so its board takes no more entries."
    if quota := Allowance.of(phase, submission.team, submission.created).used_quota:
        return f"Its team has since used its {quota}, so it has no place for this entry."
    free.filter(pk=submission.pk).update(charge=Charge.HELD)
    return None
