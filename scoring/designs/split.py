"""One division of a screen's perturbations. All of it is public."""

import hashlib
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Split:
    train: list[str]
    test: list[str]
    seed: int
    val: list[str] = field(default_factory=list)
    #: SPECTRA's sparsification, and the mean similarity of a training and a test perturbation.
    level: float = 0.0
    similarity: float = 0.0

    @property
    def test_sha256(self) -> str:
        """Of the sorted test labels, each on a line."""
        return hashlib.sha256("".join(f"{p}\n" for p in sorted(self.test)).encode()).hexdigest()


def genes_in(label: str, control: str) -> list[str]:
    """
    >>> genes_in("A+ctrl", "ctrl"), genes_in("A,B", "ctrl")
    (['A'], ['A', 'B'])
    """
    return [gene for gene in label.replace(",", "+").split("+") if gene not in (control, "ctrl")]
