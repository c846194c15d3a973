"""The shell's phases get the web's safe defaults, and the settings of their challenge."""

import anndata
import pytest

from leaderboard.challenges.models import Phase


@pytest.fixture
def halves(real_file, write):
    """Two files with different targets, and names of their own for columns and controls."""
    real = anndata.read_h5ad(real_file)
    labels = real.obs.pop("target_gene").cat.rename_categories({"non-targeting": "safe"})
    real.obs["gene"], targets = labels, sorted(set(labels) - {"safe"})
    return [
        write(real[labels.isin(["safe", *own])].copy(), f"{at}.h5ad")
        for at, own in enumerate((targets[:9], targets[9:]))
    ]


def test_a_final_inherits_and_waits_for_its_date(halves, shell):
    naming = ["--pert-col", "gene", "--control", "safe"]
    scoring = ["--preset", "v2", "--set", "de.p_adj_threshold=0.1", "--rank", "pds_cosine"]
    shell("challenge", "create", "cup", "--real", halves[0], *naming, *scoring)
    shell("phase", "create", "cup", "Final", "--final", "--real", halves[1])
    main, final = Phase.objects.all()
    assert (main.daily_quota, final.total_quota) == (5, 3)
    assert (final.version.config, final.version.ranking) == (
        main.version.config,
        main.version.ranking,
    )
    assert not final.takes_entries
    shell("phase", "open", "cup", "--phase", "final")
    assert final.afresh().takes_entries


def test_options_override_what_is_inherited(halves, shell):
    first = ["--real", halves[0], "--pert-col", "gene", "--control", "safe", "--preset", "v2"]
    shell(
        "challenge",
        "create",
        "cup",
        *first,
        "--set",
        "de.epsilon=1",
        "--daily-quota",
        0,
        "--rank",
        "expr_mae",
    )
    shell("phase", "create", "cup", "Old", "--real", halves[1], "--preset", "vcc2025")
    main, old = Phase.objects.all()
    assert main.daily_quota is None
    assert (old.version.preset_name, old.version.departures) == ("vcc2025", {})
    assert old.version.config["control"] == "safe"
