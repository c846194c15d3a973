"""A kit's files can be fetched in parts."""

import pytest

from leaderboard.challenges.kits import kit_files

URL = "/api/v1/challenges/cup/files/controls.h5ad"


@pytest.fixture
def content(phase):
    return kit_files(phase)["controls.h5ad"].path.read_bytes()


@pytest.mark.parametrize(
    ("asked", "part"),
    [
        ("10-19", slice(10, 20)),
        ("10-", slice(10, None)),
        ("-7", slice(-7, None)),
        ("5-99999999", slice(5, None)),
    ],
)
def test_a_range(asked, part, content, member):
    response = member.get(URL, headers={"Range": f"bytes={asked}"})
    first, stop, _ = part.indices(len(content))
    assert (response.status_code, response.getvalue()) == (206, content[part])
    assert response["Content-Range"] == f"bytes {first}-{stop - 1}/{len(content)}"
    assert response["Content-Length"] == str(stop - first)


@pytest.mark.parametrize(
    "headers", [{}, {"Range": "bytes=0-1,5-6"}, {"Range": "bytes=3-", "If-Range": '"another file"'}]
)
def test_the_whole_file_unbuffered(headers, content, member):
    response = member.get(URL, headers=headers)
    assert (response.status_code, response.getvalue()) == (200, content)
    assert response["X-Accel-Buffering"] == "no"


def test_a_range_past_the_end(content, member):
    assert member.get(URL, headers={"Range": f"bytes={len(content)}-"}).status_code == 416
