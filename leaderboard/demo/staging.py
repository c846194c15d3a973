"""Open the demo's challenges, and score their entries."""

import tempfile
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import cast

from django.conf import settings
from django.utils import timezone

from leaderboard.accounts.creation import new_password
from leaderboard.accounts.models import User
from leaderboard.challenges.creation import create_phase
from leaderboard.challenges.models import Challenge, Phase
from leaderboard.checksum import checksum_of
from leaderboard.demo.scenes import SCENES, Scene
from leaderboard.evaluations import tasks
from leaderboard.evaluations.worker import Runner, work_once
from leaderboard.submissions.intake import enter
from leaderboard.submissions.models import Submission
from scoring import store
from scoring.config import EvalConfig
from scoring.errors import InputError
from scoring.progress import Progress

USERNAME = "demo"
_VISITOR = "Visitor (simulated)"


@dataclass(frozen=True)
class Demo:
    password: str
    #: By the path of each board, a file to upload to it.
    samples: dict[str, Path]


def prepare_demo(progress: Progress) -> Demo:
    """Make whatever part of the demo is not there yet, and give its user a new password."""
    user = User.objects.filter(username__iexact=USERNAME).first()
    taken = Challenge.objects.filter(slug__in=[scene.slug for scene in SCENES], simulated=False)
    if taken.exists() or (user and user.roster != _VISITOR):
        raise InputError(
            "A real challenge or user here has one of the demo's names. Set CELLBOARD_DATA to "
            "another folder."
        )
    steps = progress.split([len(scene.entries) for scene in SCENES])
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch:
        file = Path(scratch, "simulated.h5ad")
        samples = dict(_stage(scene, file, step) for scene, step in zip(SCENES, steps, strict=True))
    user = user or User(username=USERNAME, roster=_VISITOR, is_staff=True)
    password = new_password(user)
    user.save()
    return Demo(password, samples)


def _stage(scene: Scene, file: Path, progress: Progress) -> tuple[str, Path]:
    first, *steps = progress.split([4, *[1] * len(scene.entries)])
    phase = Phase.objects.filter(challenge__slug=scene.slug).first() or _open(scene, file, first)
    reference, teams = phase.version.reference_folder, phase.challenge.teams
    teams.get_or_create(roster=_VISITOR, defaults={"name": _VISITOR, "simulated": True})
    for (name, (model, write)), step in zip(scene.entries.items(), steps, strict=True):
        team = teams.get_or_create(name=f"{name} (simulated)", simulated=True)[0]
        if not team.has_entered:
            write(file, reference)
            entry = Submission(phase=phase, team=team, name=model, checksum=checksum_of(file))
            entry.size = file.rename(entry.path).stat().st_size
            # Their dates are simulated too, so that there is progress to look at.
            entry.created = timezone.now() - timedelta(days=teams.count() * 7 % 11 + teams.count())
            enter(entry)
            work_once(cast(Runner, tasks.attempt))  # our own files need no isolation
        step.reached(1)
    sample = Path(settings.DATA_DIR, "samples", scene.slug, "prediction.h5ad")
    if not sample.exists():
        store.discard(sample.parent)
        with store.publishing(sample.parent) as draft:
            scene.sample(draft / sample.name, reference)
    return phase.challenge.get_absolute_url(), sample


def _open(scene: Scene, file: Path, progress: Progress) -> Phase:
    scene.write_real(file)
    challenge = Challenge(
        slug=scene.slug,
        title=scene.title,
        description="The screen, the teams and their entries are simulated. The scoring is real.",
        simulated=True,
    )
    config = EvalConfig.from_preset(scene.preset).changed(scene.settings | {"device": "cpu"})
    return create_phase(
        Phase.usual(challenge, "Main"), file, scene.preset, config, progress=progress
    )
