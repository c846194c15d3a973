import pytest

from scoring import (
    EvalConfig,
    InputError,
    aggregate_metrics,
    aggregate_partials,
    compute_metrics,
    score_streaming,
)
from tests.support.screens import SCREEN


@pytest.fixture
def part(pred_file, real_file, tmp_path):
    def share(fraction, index, config=None, pred=pred_file):
        where = {"fraction": fraction, "index": index, "partial_out": tmp_path / "parts"}
        return score_streaming(pred, real_file, config=config or EvalConfig(), **where)

    return share


@pytest.mark.parametrize("preset", ["v2", "v1"])
def test_partials_merge_into_exactly_the_whole(preset, part, real_file, tmp_path):
    pred, config = tmp_path / "pred.h5ad", EvalConfig.from_preset(preset)
    SCREEN.write_prediction(pred, skill=0.5, controls=80)
    whole = compute_metrics(pred, real_file, config=config)
    for index in (3, 1, 0, 2, 1):  # one share is done twice, and one from a cache
        cache = {"cache_real": tmp_path / "cache"} if index == 2 else {}
        own = part(4, index, config.changed(cache), pred)
        assert own["perturbation"].n_unique() == (5 if index < 2 else 4)
        assert own.equals(whole.join(own, own.columns[:3], "semi", maintain_order="left"))
    rows, aggregates = aggregate_partials(tmp_path / "parts")
    assert rows.equals(whole)
    assert aggregates.equals(aggregate_metrics(whole))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ((3, 1), "overlap in 3 perturbations"),
        ((2, 0), "leave a gap of 9 perturbations"),
        ((2, 1, EvalConfig(target_sum=1e4)), "differ in target_sum"),
        ((2, 1, EvalConfig(metrics="pds")), "differ in metrics"),
    ],
)
def test_a_merge_refuses(second, cause, part, tmp_path):
    part(2, 0)
    part(*second)
    with pytest.raises(InputError, match=cause):
        aggregate_partials(tmp_path / "parts")


def test_a_merge_refuses_two_predictions_damage_and_nothing(part, pred, tmp_path):
    with pytest.raises(InputError, match="no partials"):
        aggregate_partials(tmp_path / "parts")
    part(2, 0)
    pred.X.data[0] += 1
    part(2, 1, pred=pred)
    with pytest.raises(InputError, match="differ in the predicted cells"):
        aggregate_partials(tmp_path / "parts")
    next(tmp_path.glob("parts/*/3.npy")).unlink()
    with pytest.raises(InputError, match="Score that share again"):
        aggregate_partials(tmp_path / "parts")


@pytest.mark.parametrize(("fraction", "index"), [(2, 2), (2, None), (None, 0), (0, 0), (19, 0)])
def test_an_impossible_share(fraction, index, part):
    with pytest.raises(InputError, match="fraction"):
        part(fraction, index)
