"""From a file of real cells to an open phase, in this process. The web does it through workers."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from leaderboard.challenges.fitness import objections, shared
from leaderboard.challenges.models import Challenge, Phase, ScoringVersion, Screen
from leaderboard.challenges.phases import name_phase
from leaderboard.challenges.ranking import choose, usual
from leaderboard.challenges.tables import keep_table
from leaderboard.checksum import checksum_of
from scoring.build import build_reference
from scoring.config import EvalConfig
from scoring.errors import InputError, examples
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
    folder = build_reference(real, screen.checksum, config, references, cells, subgroups, progress)
    reference = load_reference(folder)
    if problems := objections(phase, reference, ranking):
        raise InputError(*problems)
    screens = [_training_set(challenge, training, reference.rules)] if training else []
    screens.append(_kept(screen, real))
    with transaction.atomic():
        if challenge.pk is None:
            challenge.is_open = True
            challenge.save()
        with challenge.changing():
            for own in screens:
                own.save()
            phase.answers_public |= bool(config.design.kind)
            phase.save()
            phase.current = ScoringVersion.objects.create(
                phase=phase,
                number=1,
                preset_name=preset,
                ranked=ranking.ranked,
                shown=ranking.shown,
                screen=screen,
                config=config.deciding(),
                cells=cells,
                subgroups=keep_table(subgroups.read_bytes(), "subgroups.csv") if subgroups else "",
                reference_key=folder.name,
                published=timezone.now(),
            )
            phase.save()
            challenge.log(None, f"Created the phase {phase} from {screen}.")
    return phase


def _kept(screen: Screen, file: Path) -> Screen:
    """The Reference holds no cells, so building another one takes the file itself."""
    shutil.copyfile(file, screen.path)
    sync(screen.path)
    screen.size = screen.path.stat().st_size
    with suppress(InputError):  # a cellstream archive can be scored, but not surveyed
        screen.survey = survey(screen.path)
    return screen


def _training_set(challenge: Challenge, file: Path, rules: Rules) -> Screen:
    plan = Plan(
        rules.pert_col,
        [rules.control],
        context_col=rules.context_col,
        shares=(1, 0, 0),
        min_cells=1,
    )
    with tempfile.TemporaryDirectory() as scratch:
        trains = divide(file, plan, Path(scratch))["sets"]["training"]
        if common := shared(trains, rules.panels):
            raise InputError(f"The training cells would give away the hidden {examples(common)}.")
        written = Path(scratch, "training.h5ad")
        screen = Screen(challenge=challenge, name=file.name[:120], trains=trains)
        screen.checksum = checksum_of(written)
        return _kept(screen, written)
