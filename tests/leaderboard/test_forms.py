"""Every form of file that people send, through the web."""

import re

import pytest

from tests.support.forms import REFUSED, SAME
from tests.support.uploading import send_whole

pytestmark = pytest.mark.slow


def test_ordinary_files_get_the_clean_files_score(upload, drain, pred, tmp_path):
    def score(*path):
        evaluation = upload(*path)
        drain()
        evaluation.refresh_from_db()
        return evaluation.score

    clean = score()
    found = {name: score(make(pred.copy(), tmp_path)) for name, make in SAME.items()}
    assert found == dict.fromkeys(SAME, pytest.approx(clean, abs=1e-9))


def test_bad_files_get_their_message_and_cost_nothing(
    change, member, drain, pred, tmp_path, settings
):
    change(total_quota=1, daily_failures=999)
    scratch = [settings.DATA_DIR / name for name in ("tmp", "summaries")]
    for name, (make, message) in REFUSED.items():
        (folder := tmp_path / name.replace("/", " ")).mkdir()
        answer = send_whole(member, make(pred.copy(), folder)).json()
        if "submission" in answer:  # an empty file is refused before that
            drain()
            answer = member.get(f"/api/v1/submissions/{answer['submission']}").json()
            assert (answer["state"], answer["charge"]) == ("refused", "free"), name
        said = "\n".join(answer["problems"])
        assert re.search(message, said), name
        assert str(settings.DATA_DIR) not in said
    assert member.get("/api/v1/challenges/cup/allowance").json()["total"] == 0
    assert not [path for own in scratch for path in own.rglob("*") if path.is_file()]
