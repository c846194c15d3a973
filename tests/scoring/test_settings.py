import re
from pathlib import Path

import pytest

from scoring import DEParams, EvalConfig, InputError, compute_metrics
from scoring.config import _PATHS
from scoring.metrics.manual import manual

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"de.epsilom": 0}, "nearest match to 'de.epsilom' is 'de.epsilon'"),
        ({"de": {"fdr_scope": "all"}}, "'all' - at `de.fdr_scope`"),
        ({"de": DEParams(backend="deseq2")}, "'deseq2' - at `de.backend`"),
        ({"target_sum": float("nan")}, "`target_sum`"),
        ({"autodetect_input_type": True}, "set input_type"),
        ({"target_gene_map": {"*": "STAT1"}}, "can only be null"),
        ({"metrics": "everything"}, "no profile 'everything'"),
        ({"metrics": ["pds_cosin"]}, "is 'pds_cosine'"),
        ({"metrics": []}, "No metric"),
        (
            {"metrics": ["de_wilcoxon_sig_mcc"], "version": "v1"},
            "v1 there is no 'de_wilcoxon_sig_mcc'",
        ),
    ],
)
def test_bad_settings_are_named_before_any_file_is_opened(settings, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        compute_metrics("absent.h5ad", "absent.h5ad", **settings)


def test_yaml_as_people_write_it(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text("\ufefftarget_sum: 1e4\r\nde:\r\n  epsilon: 0\r\nfilter:\r\n", newline="")
    assert EvalConfig.from_yaml(path) == EvalConfig(target_sum=1e4, de=DEParams(epsilon=0))
    for text, cause in (("", "holds no settings"), ("de: [", "not valid YAML")):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            EvalConfig.from_yaml(path)


def test_the_docs_cover_every_setting_and_metric():
    text = (DOCS / "settings.md").read_text()
    assert [path for path in _PATHS if f"`{path}`" not in text] == []
    assert (DOCS / "metrics.md").read_text() == manual()
