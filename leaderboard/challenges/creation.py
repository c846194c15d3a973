"""From a file of real cells to an open phase, in this process. The web does it through workers."""

import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from leaderboard import datadir
from leaderboard.challenges.models import Challenge, Phase, ScoringVersion, Screen
from leaderboard.challenges.phases import add_phase, name_phase
from leaderboard.challenges.ranking import choose, unsupported_ranking, usual
from leaderboard.challenges.secrecy import guarded
from leaderboard.challenges.tables import keep_table
from leaderboard.checksum import checksum_of
from scoring.build import build_reference
from scoring.config import EvalConfig
from scoring.errors import InputError
from scoring.files import sync
from scoring.holdout.division import divide
from scoring.holdout.plan import Plan
from scoring.holdout.survey import survey
from scoring.progress import SILENT, Progress
from scoring.reference import load_reference
from scoring.rules import Rules


def create_phase(
    phase: Phase,
    real: Path,
    preset: str,
    config: EvalConfig,
    *,
    cells: int | None = None,
    subgroups: Path | None = None,
    training: Path | None = None,
    rank: list[str] | None = None,
    show: list[str] | None = None,
    progress: Progress = SILENT,
) -> Phase:
    """Build the Reference, and only then save the phase, and its challenge if that is new."""
    challenge = phase.challenge
    challenge.full_clean()
    name_phase(phase)
    phase.full_clean(exclude=["challenge", "current", "pending", "revealed"])
    ranking = choose(usual(preset, config), config.dialect, rank, show)
    screen = Screen(challenge=challenge, name=real.name[:120], checksum=checksum_of(real))
    references = Path(settings.DATA_DIR, "references")
    if config.device == "auto":
        config = config.changed({"device": settings.DEVICE})
    with datadir.keeping_files(settings.DATA_DIR), ExitStack() as undo:
        folder = build_reference(
            real, screen.checksum, config, references, cells, subgroups, progress
        )
        reference = load_reference(folder)
        if problems := unsupported_ranking(reference, ranking):
            raise InputError(*problems)
        training_set = (
            _training_set(challenge, training, reference.rules, undo) if training else None
        )
        version = ScoringVersion(
            number=1,
            preset_name=preset,
            ranked=ranking.ranked,
            shown=ranking.shown,
            screen=_kept(screen, real, undo),
            config=config.deciding(),
            cells=cells,
            subgroups=keep_table(subgroups.read_bytes(), "subgroups.csv") if subgroups else "",
            reference_key=folder.name,
            published=timezone.now(),
        )
        _save(phase, version, training_set)
        undo.pop_all()
    return phase


def _save(phase: Phase, version: ScoringVersion, training_set: Screen | None) -> None:
    challenge = phase.challenge
    with transaction.atomic():
        if challenge.pk is None:
            challenge.is_open = True
            challenge.save()
        with guarded(challenge):
            if training_set:
                training_set.save()
            version.screen.save()
            add_phase(phase, version, training_set)
            version.phase = phase
            version.save()
            phase.current = version
            phase.save()
            challenge.log(None, f"Created the phase {phase} from {version.screen}.")


def _kept(screen: Screen, file: Path, undo: ExitStack) -> Screen:
    """The Reference holds no cells, so building another one takes the file itself."""
    undo.callback(screen.path.unlink, missing_ok=True)
    shutil.copyfile(file, screen.path)
    sync(screen.path)
    screen.size = screen.path.stat().st_size
    with suppress(InputError):  # a cellstream archive can be scored, but not surveyed
        screen.survey = survey(screen.path)
    return screen


def _training_set(challenge: Challenge, file: Path, rules: Rules, undo: ExitStack) -> Screen:
    plan = Plan(
        rules.pert_col,
        [rules.control],
        context_col=rules.context_col,
        shares=(1, 0, 0),
        min_cells=1,
    )
    with tempfile.TemporaryDirectory() as scratch:
        division = divide(file, plan, Path(scratch))
        written = Path(scratch, "training.h5ad")
        screen = Screen(
            challenge=challenge,
            name=file.name[:120],
            trains=division["sets"]["training"],
            context_col=division["context_col"],
            controls=plan.controls,
        )
        screen.checksum = checksum_of(written)
        return _kept(screen, written, undo)
