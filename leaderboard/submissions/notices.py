"""The email that says an entry is done."""

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string

from leaderboard.submissions.models import Submission


def tell_finished() -> None:
    """Each is claimed before it is sent, and waits for the next round if the mail server fails."""
    waiting = Submission.objects.filter(to_tell=True)
    for submission in waiting.select_related("phase__challenge", "phase__current", "user"):
        if waiting.filter(pk=submission.pk).update(to_tell=False):
            try:
                _tell(submission)
            except OSError as error:
                if not hasattr(error, "recipients"):  # an address that is refused stays refused
                    Submission.objects.filter(pk=submission.pk).update(to_tell=True)
                    raise


def _tell(submission: Submission) -> None:
    if not (submission.user and submission.user.email):
        return
    phase = submission.phase
    evaluation = phase.version.evaluations.get(submission=submission)
    context = {
        "submission": submission,
        "state": evaluation.state,
        "problems": evaluation.problems,
        "score": None if phase.sealed else evaluation.score,
        "link": settings.PUBLIC_URL and settings.PUBLIC_URL + submission.get_absolute_url(),
    }
    subject = f"[Cellboard] {submission.name}: {evaluation.state}"
    send_mail(subject, render_to_string("enter/done.txt", context), None, [submission.user.email])
