"""The demo's screens, and the models that its teams are."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from scoring.designs.simulate import write_entry
from scoring.simulate import Simulation

#: Writes an entry to the first path, for the Reference at the second.
Writer = Callable[[Path, Path], None]


@dataclass(frozen=True)
class Scene:
    slug: str
    title: str
    preset: str
    write_real: Callable[[Path], None]
    #: By team, its model's name and its file.
    entries: dict[str, tuple[str, Writer]]
    sample: Writer
    settings: dict[str, object] = field(default_factory=dict)


_CONTEXTS = Simulation(
    targets=96,
    cells=50,
    controls=600,
    genes=1000,
    depth=6000,
    contexts=("A", "B", "C"),
    strength=0.3,
)
_PAIRS = Simulation(targets=100, cells=60, controls=600, genes=600, depth=4000, strength=0.4)
_SINGLES = Simulation(targets=90, cells=60, controls=600, genes=400, depth=12000, strength=0.6)


def _counts(seed: int, skill: float, scale: float = 1.0) -> Writer:
    return lambda path, _: _CONTEXTS.write_prediction(path, skill, scale, seed=seed)


def _logs(seed: int, skill: float, cells: int = 1) -> Writer:
    return partial(write_entry, skill=skill, cells=cells, seed=seed)


SCENES = [
    Scene(
        "demo",
        "Knockdowns in three cell contexts",
        "vcc2026",
        _CONTEXTS.write_real,
        {
            "Aspen": ("68% right", _counts(0, 0.68)),
            "Birch": ("67% right", _counts(1, 0.67)),
            "Cedar": ("55% right", _counts(2, 0.55)),
            "Elm": ("68% right, halved", _counts(3, 0.68, 0.5)),
            "Hazel": ("40% right", _counts(4, 0.40)),
            "Larch": ("55% right, doubled", _counts(5, 0.55, 2.0)),
            "Maple": ("20% right", _counts(6, 0.20)),
            "Rowan": ("unrelated guesses", _counts(7, 0.0)),
            "Willow": ("no change", _counts(8, 0.0, 0.0)),
        },
        _counts(9, 0.62),
    ),
    Scene(
        "demo-de20",
        "Unseen genes and pairs of genes",
        "norman-de20",
        partial(_PAIRS.write_pairs, pairs=130, logged=True),
        {
            "Aspen": ("45% right", _logs(0, 0.45, cells=100)),
            "Birch": ("30% right, means alone", _logs(1, 0.30)),
            "Cedar": ("28% right", _logs(2, 0.28, cells=30)),
            "Hazel": ("15% right", _logs(3, 0.15, cells=100)),
            "Rowan": ("unrelated guesses", _logs(4, 0.0, cells=100)),
        },
        _logs(5, 0.22, cells=50),
    ),
    Scene(
        "demo-auspc",
        "Ever less familiar knockdowns",
        "spectra-auspc",
        partial(_SINGLES.write_pairs, pairs=0, logged=False),
        {
            "Aspen": ("90% right, fading", _logs(0, 0.9)),
            "Birch": ("60% right, fading", _logs(1, 0.6)),
            "Hazel": ("35% right, fading", _logs(2, 0.35)),
            "Rowan": ("unrelated guesses", _logs(3, 0.0)),
        },
        _logs(4, 0.75),
        {"design.genes": 150},
    ),
]
