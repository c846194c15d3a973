"""What a label aims at, however it is spelt: a set of genes, or of drugs."""

import re
from collections.abc import Iterable

from scoring.genes import Genes
from scoring.holdout.labels import looks_like_control

#: The names of a label's genes or drugs, in lower case.
Target = frozenset[str]

_JOINS = re.compile(r"[+,|;]")
_UNIT = r"[-_ ]?(?:[pnuμm]m|[nuμm]g/ml)"
_DOSE = re.compile(rf"(?:[-_ :@(]+\d+(?:\.\d+)?{_UNIT}\)?|[_ @]\d+\.\d+)$")
_GUIDE_NUMBER = r"(?:sg|g|guide|s?grna)[-_]?\d+"
_MARKED_GUIDE = re.compile(rf"[-_.:]{_GUIDE_NUMBER}$")
#: These are taken for guides only where what is left is a measured gene.
_POSSIBLE_GUIDE = re.compile(rf"(.+?)(?:[-.:]?{_GUIDE_NUMBER}|[-.:]\d+)?")
_GUIDE_PART = re.compile(rf"\d+|{_GUIDE_NUMBER}|(?:p\d)+|sg|guide|[a-z]")


class TargetReader:
    """Reads labels with the genes, the map of targets and the control labels of some screens.

    >>> read = TargetReader([Genes(["STAT1", "KLF1"], [])], ["non-targeting"]).target_of
    >>> read("ctrl+STAT1") == read("Stat1_2") == read("sgSTAT1") == {"stat1"}
    True
    >>> read("KLF1+STAT1") == read("STAT1_KLF1") == {"klf1", "stat1"}
    True
    >>> read("Imatinib_10uM") == read("imatinib 0.1 µM") == {"imatinib"}
    True
    """

    def __init__(self, gene_lists: Iterable[Genes], controls: Iterable[str]) -> None:
        self._controls = {"", "ctrl", *(label.casefold() for label in controls)}
        self._aims: dict[str, str | None] = {}
        #: By each id and symbol, the gene's symbol where it has one.
        self._symbols: dict[str, str] = {}
        for genes in sorted(gene_lists, key=lambda genes: bool(genes.symbols)):
            self._aims |= genes.aims
            for name, symbol in zip(genes.names, genes.symbols or genes.names, strict=True):
                usual = (symbol or name).casefold()
                self._symbols[name.casefold()] = self._symbols[usual] = usual

    def target_of(self, label: str) -> Target:
        text = (self._aims.get(label) or label).casefold()
        names = {name for part in _JOINS.split(text) for name in self._names_in(part.strip())}
        return frozenset(names or {text})

    def _names_in(self, part: str) -> list[str]:
        if part in self._controls:
            return []
        if gene := self._gene_in(part):
            return [gene]
        pieces = part.split("_")
        if any(map(self._gene_in, pieces)):
            return [name for piece in pieces if (name := self._name_beside_a_gene(piece))]
        if looks_like_control(part):
            return []
        return [_MARKED_GUIDE.sub("", _DOSE.sub("", part))]

    def _name_beside_a_gene(self, piece: str) -> str | None:
        """Read a piece of a label such as `STAT1_KLF1`. None for a guide's number or a control."""
        if gene := self._gene_in(piece):
            return gene
        if piece in self._controls or _GUIDE_PART.fullmatch(piece) or looks_like_control(piece):
            return None
        return piece

    def _gene_in(self, text: str) -> str | None:
        """Return the measured gene that the text names, or names a guide of."""
        stem = guide[1] if (guide := _POSSIBLE_GUIDE.fullmatch(text)) else text
        readings = (text, stem, text.removeprefix("sg"), stem.removeprefix("sg"))
        return next((self._symbols[name] for name in readings if name in self._symbols), None)


def singles_in(target: Target) -> set[Target]:
    """Return each gene of a target as a target of its own. Training on the target shows these."""
    return {frozenset({name}) for name in target}
