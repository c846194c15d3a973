"""A file becomes a Submission, queued for scoring."""

from pathlib import Path
from typing import Any, cast

from django import forms
from django.db import transaction
from django.http import HttpRequest

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Phase
from leaderboard.evaluations import queue
from leaderboard.submissions.models import Submission
from leaderboard.submissions.receiving import obstacle
from scoring import store


class UploadForm(forms.Form):
    # An empty file goes on to the worker, whose refusal says what to do about it.
    file = forms.FileField(label="Prediction (.h5ad)", allow_empty_file=True)
    name = forms.CharField(label="Model name", max_length=80, required=False)
    mean_only = forms.BooleanField(
        label="Means alone",
        help_text="Tick this if the cells are only the controls, shifted together, as GEARS gives.",
        required=False,
    )

    def __init__(self, phase: Phase, *data: Any) -> None:
        super().__init__(*data)
        self._phase = phase
        if phase.current().reference.config.design.kind != "gears":
            del self.fields["mean_only"]

    def submit(self, request: HttpRequest) -> Submission | None:
        """The new Submission, or None with the reasons in `errors`."""
        if problem := obstacle(request):
            self.errors["file"] = self.error_class([problem])
        if not self.is_valid():
            return None
        file: Any = self.cleaned_data["file"]
        user, phase = cast(User, request.user), self._phase
        submission = Submission(phase=phase, team_id=user.team_id, user=user, sha256=file.sha256)
        submission.name = self.cleaned_data["name"] or Path(file.name).stem[:80]
        submission.mean_only = self.cleaned_data.get("mean_only", False)
        return accept(submission, Path(file.temporary_file_path()))


def accept(submission: Submission, file: Path) -> Submission:
    """Move a file of the data directory into place, and record it only once it is on the disk."""
    submission.size = file.stat().st_size
    store.sync(file)
    file.rename(submission.path)
    store.sync(submission.path.parent)
    with transaction.atomic():
        phase = submission.phase.locked()
        submission.save()
        queue.enqueue([submission], phase.current(), queue.LIVE)
        if pending := phase.pending():
            queue.enqueue([submission], pending, queue.BULK)
    return submission
