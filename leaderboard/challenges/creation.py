"""From a file of real cells to an open challenge."""

import shutil
from pathlib import Path

from django.conf import settings
from django.db import transaction

from leaderboard.challenges.models import Challenge, Phase, ScoringVersion
from leaderboard.challenges.ranking import choose, refuse_unsupported, usual
from scoring import store
from scoring.build import build_reference
from scoring.config import ENGINE_VERSION, EvalConfig
from scoring.progress import SILENT, Progress
from scoring.reference import load_reference


def create_challenge(
    challenge: Challenge,
    real: Path,
    preset: str,
    config: EvalConfig,
    *,
    cells: int | None = None,
    subgroups: Path | None = None,
    rank: list[str] | None = None,
    show: list[str] | None = None,
    progress: Progress = SILENT,
) -> Phase:
    """Build the Reference, then save the challenge with one public phase."""
    challenge.full_clean()
    ranking = choose(usual(preset, config), config.dialect, rank, show)
    sha256 = store.sha256_of(real)
    references = Path(settings.DATA_DIR, "references")
    folder = build_reference(real, sha256, config, references, cells, subgroups, progress)
    refuse_unsupported(load_reference(folder), ranking)
    _keep_screen(real, sha256)
    with transaction.atomic():
        challenge.save()
        phase = Phase.objects.create(challenge=challenge, name="Public")
        ScoringVersion.objects.create(
            phase=phase,
            number=phase.current_number,
            preset_name=preset,
            ranked=ranking.ranked,
            shown=ranking.shown,
            real_sha256=sha256,
            reference_key=folder.name,
            engine_version=ENGINE_VERSION,
        )
    return phase


def _keep_screen(real: Path, sha256: str) -> None:
    """The Reference holds no cells, so building another one takes the file itself."""
    folder = Path(settings.DATA_DIR, "screens", sha256)
    if not folder.exists():
        with store.publishing(folder) as draft:
            shutil.copyfile(real, draft / "real.h5ad")
