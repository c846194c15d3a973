"""A simulated challenge with simulated teams, whose files are really scored."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from django.conf import settings

from leaderboard.accounts.creation import new_password
from leaderboard.accounts.models import Team, User
from leaderboard.challenges.creation import create_challenge
from leaderboard.challenges.models import Challenge, Phase
from leaderboard.evaluations import child
from leaderboard.evaluations.worker import Runner, score_next
from leaderboard.submissions.intake import accept
from leaderboard.submissions.models import Submission
from scoring import store
from scoring.config import EvalConfig
from scoring.errors import InputError
from scoring.progress import Progress
from scoring.simulate import Simulation

SLUG = USERNAME = "demo"
_SCREEN = Simulation(
    targets=96,
    cells=50,
    controls=600,
    genes=1000,
    depth=6000,
    contexts=("A", "B", "C"),
    strength=0.3,
)
# Team, model, skill, and how large it predicts effects to be.
_ENTRIES = [
    ("Aspen", "68% right", 0.68, 1.0),
    ("Birch", "67% right", 0.67, 1.0),
    ("Cedar", "55% right", 0.55, 1.0),
    ("Elm", "68% right, halved", 0.68, 0.5),
    ("Hazel", "40% right", 0.40, 1.0),
    ("Larch", "55% right, doubled", 0.55, 2.0),
    ("Maple", "20% right", 0.20, 1.0),
    ("Rowan", "unrelated guesses", 0.0, 1.0),
    ("Willow", "no change", 0.0, 0.0),
]


@dataclass(frozen=True)
class Demo:
    path: str
    username: str
    password: str
    sample: Path


def prepare_demo(progress: Progress) -> Demo:
    """Make whatever part of the demo is not there yet, and give its user a new password."""
    first, *steps = progress.split([4, *[1] * len(_ENTRIES)])
    phase = Phase.objects.filter(challenge__slug=SLUG).first()
    user = User.objects.filter(username=USERNAME).first()
    if (phase and not phase.challenge.simulated) or (
        user and not getattr(user.team, "simulated", 0)
    ):
        raise InputError(
            "A real challenge or user here is named 'demo'. Set CELLBOARD_DATA to another folder."
        )
    sample = Path(settings.DATA_DIR, "demo", "sample-prediction.h5ad")
    if not sample.exists():
        store.discard(sample.parent)
        with store.publishing(sample.parent) as draft:
            _SCREEN.write_prediction(draft / sample.name, skill=0.62, seed=len(_ENTRIES))
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch:
        file = Path(scratch, "cells.h5ad")
        phase = phase or _open_challenge(file, first)
        for seed, ((name, model, skill, scale), step) in enumerate(
            zip(_ENTRIES, steps, strict=True)
        ):
            team = _team(name)
            if not phase.submissions.filter(team=team).exists():
                _SCREEN.write_prediction(file, skill, scale, seed=seed)
                sha256 = store.sha256_of(file)
                accept(Submission(phase=phase, team=team, name=model, sha256=sha256), file)
                score_next(cast(Runner, child.attempt))  # our own files need no isolation
            step.reached(1)
    user = user or User(username=USERNAME, team=_team("Visitor"), is_staff=True)
    password = new_password(user)
    user.save()
    return Demo(phase.challenge.get_absolute_url(), USERNAME, password, sample)


def _open_challenge(file: Path, progress: Progress) -> Phase:
    _SCREEN.write_real(file)
    challenge = Challenge(
        slug=SLUG,
        title="Knockdowns in three cell contexts",
        description="The screen and every team's predictions are simulated. The scoring is real.",
        simulated=True,
    )
    config = EvalConfig.from_preset("vcc2026")
    return create_challenge(challenge, file, "vcc2026", config, progress=progress)


def _team(name: str) -> Team:
    return Team.objects.get_or_create(name=f"{name} (simulated)", defaults={"simulated": True})[0]
