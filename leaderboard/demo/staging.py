"""Open the demo's challenges, and score their entries."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from django.conf import settings

from leaderboard.accounts.creation import new_password
from leaderboard.accounts.models import Team, User
from leaderboard.challenges.creation import create_challenge
from leaderboard.challenges.models import Challenge, Phase
from leaderboard.demo.scenes import SCENES, Scene
from leaderboard.evaluations import child
from leaderboard.evaluations.worker import Runner, score_next
from leaderboard.submissions.intake import accept
from leaderboard.submissions.models import Submission
from scoring import store
from scoring.config import EvalConfig
from scoring.errors import InputError
from scoring.progress import Progress

USERNAME = "demo"


@dataclass(frozen=True)
class Demo:
    password: str
    #: By the path of each board, a file to upload to it.
    samples: dict[str, Path]


def prepare_demo(progress: Progress) -> Demo:
    """Make whatever part of the demo is not there yet, and give its user a new password."""
    user = User.objects.filter(username=USERNAME).first()
    taken = Challenge.objects.filter(slug__in=[scene.slug for scene in SCENES], simulated=False)
    if taken.exists() or (user and not getattr(user.team, "simulated", False)):
        raise InputError(
            "A real challenge or user here has one of the demo's names. Set CELLBOARD_DATA to "
            "another folder."
        )
    steps = progress.split([len(scene.entries) for scene in SCENES])
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch:
        file = Path(scratch, "cells.h5ad")
        samples = dict(_stage(scene, file, step) for scene, step in zip(SCENES, steps, strict=True))
    user = user or User(username=USERNAME, team=_team("Visitor"), is_staff=True)
    password = new_password(user)
    user.save()
    return Demo(password, samples)


def _stage(scene: Scene, file: Path, progress: Progress) -> tuple[str, Path]:
    first, *steps = progress.split([4, *[1] * len(scene.entries)])
    phase = Phase.objects.filter(challenge__slug=scene.slug).first() or _open(scene, file, first)
    reference = phase.current().reference_folder
    for (name, (model, write)), step in zip(scene.entries.items(), steps, strict=True):
        team = _team(name)
        if not phase.submissions.filter(team=team).exists():
            write(file, reference)
            sha256 = store.sha256_of(file)
            accept(Submission(phase=phase, team=team, name=model, sha256=sha256), file)
            score_next(cast(Runner, child.attempt))  # our own files need no isolation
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
        description="The screen and every team's predictions are simulated. The scoring is real.",
        simulated=True,
    )
    config = EvalConfig.from_preset(scene.preset).changed(scene.settings)
    return create_challenge(challenge, file, scene.preset, config, progress=progress)


def _team(name: str) -> Team:
    return Team.objects.get_or_create(name=f"{name} (simulated)", defaults={"simulated": True})[0]
