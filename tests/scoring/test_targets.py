import pytest

from scoring.genes import Genes
from scoring.targets import TargetReader

SYMBOLS = ["STAT1", "KLF1", "NKX2-1", "NKX2-5", "SGK1", "TP53"]
GENES = Genes([f"ENSG{at}" for at in range(6)], SYMBOLS, {"guide 7": "KLF1"})
read = TargetReader([GENES], ["non-targeting"]).target_of


@pytest.mark.parametrize(
    "spellings",
    [
        "STAT1 Stat1 STAT1+ctrl ctrl+STAT1 STAT1|NTC STAT1+non-targeting ENSG0",
        "STAT1 STAT1_1 STAT1-g2 STAT1g1 sgSTAT1 STAT1_sg3 10023_STAT1_P1P2_ENSG0",
        "SGK1 SGK1-1 SGK1_2 sgSGK1",
        "KLF1+STAT1 STAT1+KLF1 STAT1,KLF1 STAT1|KLF1 KLF1_STAT1 KLF1_1+STAT1_2",
        "UNMEASURED unmeasured+ctrl UNMEASURED_sg1",
        "Imatinib imatinib_10uM Imatinib_0.1µM Imatinib@5nM Imatinib_10.0",
    ],
)
def test_spellings_of_one_target(spellings):
    assert len(set(map(read, spellings.split()))) == 1


def test_labels_that_only_look_alike_are_other_targets():
    labels = ["NKX2-1", "NKX2-5", "IL-2", "IL-6", "pert_1", "pert_2", "NTC_1", "NTC_2"]
    labels += ["TP53", "TP53_R175H", "TP53_R273C"]
    assert len(set(map(read, labels))) == len(labels)


def test_the_map_of_targets_comes_first():
    assert read("guide 7") == read("KLF1")
