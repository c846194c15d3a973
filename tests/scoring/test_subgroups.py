import pytest

from scoring.errors import InputError
from scoring.subgroups import read_subgroups

LABELS = ["A", "B", "C"]


@pytest.fixture
def read(tmp_path):
    def result(content):
        (tmp_path / "groups.csv").write_bytes(content)
        return read_subgroups(tmp_path / "groups.csv", LABELS)

    return result


@pytest.mark.parametrize(
    "text",
    [
        "target,subgroup\nA,seen\nB,new\nC,seen\n",
        "\ufeffA,seen\r\nB,new\r\nC,seen",
        "My groups\n\ntarget;subgroup\nA;seen\n;\nB; new \nC;seen\n",
        'subgroup\ttarget\nseen\tC\n"new"\tB\nseen\tA\nseen\tnot in this screen\n',
    ],
)
def test_as_spreadsheets_save_it(read, text):
    assert read(text.encode()) == {"new": ["B"], "seen": ["A", "C"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"A,x\nB,y\n", "no subgroup for 1 perturbation: 'C'"),
        (b"A,x\nB,y\nC,y\nA,y\n", "line 4: 'A' is in two subgroups"),
        (b"A,x\nB,y\nC.,y\n", r"The nearest match to 'C' is 'C\.'"),
        (b"A,x\nB\nC,y\n", "line 2: found only 'B'"),
        (b"", "names none of 'A', 'B', 'C'"),
        ("A,x".encode("utf-16"), "not UTF-8"),
    ],
)
def test_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_among_several_columns_the_header_decides(tmp_path):
    path = tmp_path / "groups.csv"
    path.write_text("note,gene,Subgroup\nchecked,A,up\n,B,down\n")
    assert read_subgroups(path, ["A", "B"]) == {"down": ["B"], "up": ["A"]}
    path.write_text("note,gene,kind\nchecked,A,up\n,B,down\n")
    with pytest.raises(InputError, match="head the right one 'subgroup'"):
        read_subgroups(path, ["A", "B"])


def test_two_spellings_of_a_subgroup_do_not_become_two_subgroups(tmp_path):
    (tmp_path / "groups.csv").write_text("A,Kinases\nB,kinases.\n")
    with pytest.raises(InputError, match=r"'kinases\.' is nearly 'Kinases'"):
        read_subgroups(tmp_path / "groups.csv", ["A", "B"])
