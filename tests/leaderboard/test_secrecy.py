"""Hidden answers stay hidden, whatever an organiser does and in whatever order."""

import os
import random
from contextlib import suppress

import anndata
import numpy as np
import pytest

from leaderboard.challenges.creation import create_phase
from leaderboard.challenges.models import Challenge, Phase, Screen
from leaderboard.challenges.secrecy import find_leaks
from scoring import EvalConfig, InputError
from scoring.simulate import CONTROL, Simulation
from tests.support.organising import MANAGE, Organiser, downloaded_cells
from tests.support.uploading import send_whole

SMALL = Simulation(
    targets=12, cells=8, controls=30, genes=60, depth=3000, contexts=("A", "B"), strength=1
)
V2 = EvalConfig.from_preset("v2").changed({"pert_col": "target_gene"})
SEQUENCES = int(os.environ.get("SECRECY_SEQUENCES", "8"))


@pytest.fixture(scope="module")
def whole_file(tmp_path_factory):
    SMALL.write_real(path := tmp_path_factory.mktemp("small") / "whole.h5ad")
    return path


@pytest.fixture(scope="module")
def whole(whole_file):
    return anndata.read_h5ad(whole_file)


@pytest.fixture(scope="module")
def genes(whole):
    return sorted(set(whole.obs.target_gene) - {CONTROL})


@pytest.fixture
def part(whole, write):
    """Writes the controls and some targets' cells, under labels that `spell` gives."""

    def written(targets, spell="{}".format, contexts="AB", name="part.h5ad"):
        wanted = whole.obs.target_gene.isin([CONTROL, *targets]) & whole.obs.context.isin(
            [*contexts]
        )
        cells = whole[wanted].copy()
        cells.obs["target_gene"] = [
            own if own == CONTROL else spell(own) for own in cells.obs.target_gene
        ]
        return write(cells, name)

    return written


@pytest.fixture
def lab(sign_in, open_one):
    return Organiser(sign_in("lab", organiser=True))


@pytest.fixture
def add(lab):
    """Adds a phase as the shell does."""

    def added(name, real, training=None, config=V2, **fields):
        phase = Phase.usual(lab.challenge, name, **fields)
        return create_phase(phase, real, "v2", config, training=training, rank=["expr_mae"])

    return added


def test_a_training_set_goes_with_its_phases(lab, member, whole_file):
    screen = lab.upload(whole_file)
    lab.set_up(screen)
    first = Screen.objects.get(trains__isnull=False)
    lab.press("delete", "validation")
    assert first.path.exists()
    lab.press("delete", "final")
    assert not first.path.exists()
    lab.set_up(screen, seed=1)
    lab.press("open")
    served = downloaded_cells(member, "validation")
    assert set(served) == {"controls.h5ad", "training.h5ad"}
    hidden = lab.challenge.phases.get(slug="final").version.reference.rules.perturbations
    assert set(served["training.h5ad"].obs.target_gene).isdisjoint(hidden)


def test_what_was_served_is_never_hidden_later(lab, whole_file):
    screen = lab.upload(whole_file)
    lab.set_up(screen)
    for act, phase in (
        ("open", None),
        ("withdraw", None),
        ("delete", "validation"),
        ("delete", "final"),
    ):
        lab.press(act, phase)
    assert "has been open with it, so that cannot be undone" in lab.set_up(screen, seed=1)
    assert not lab.challenge.phases.exists()
    lab.set_up(screen, seed=0)
    assert lab.challenge.phases.exclude(current=None).count() == 2


@pytest.mark.parametrize("final_first", [True, False])
@pytest.mark.parametrize("spelling", ["{}", "ctrl+{}", "{}_2", "sg{}"])
def test_a_sealed_target_is_in_no_other_phase(final_first, spelling, add, part, genes):
    phases = [
        ("Final", part(genes[:4], "{}+ctrl".format, name="final.h5ad"), True),
        ("Public", part(genes[3:8], spelling.format), False),
    ]
    first, second = phases if final_first else reversed(phases)
    add(*first[:2], final=first[2])
    with pytest.raises(InputError, match="'Final' shares 1 target with the phase 'Public'"):
        add(*second[:2], final=second[2])
    assert (Phase.objects.count(), len(list(Screen.objects.get().path.parent.iterdir()))) == (1, 1)


def test_other_contexts_may_share_targets_unless_they_are_another_column(add, part, genes, write):
    add("Public", part(genes, contexts="A"))
    cells = anndata.read_h5ad(part(genes))
    cells.obs["lane"] = np.resize(["x", "y"], cells.n_obs)
    with pytest.raises(InputError, match="shares 12 targets"):
        add("Final", write(cells), config=V2.changed({"context_col": "lane"}), final=True)
    assert add("Final", part(genes, contexts="B"), final=True).current


def test_a_phase_cannot_be_made_of_the_training_set(add, part, genes):
    training = part(genes[:6], name="training.h5ad")
    add("Main", part(genes[6:]), training)
    with pytest.raises(
        InputError, match=r"shares 6 targets with the training set 'training\.h5ad'"
    ):
        add("Again", training)
    assert add("Practice", training, answers_public=True).current


def test_training_may_hold_a_hidden_pairs_genes_but_not_a_hidden_singles(add, part, genes):
    a, b = genes[:2]
    singles = part([a, b, genes[2]], name="singles.h5ad")
    pairs = part(genes[3:6], {genes[3]: f"{a}+{b}", genes[4]: genes[4], genes[5]: genes[5]}.get)
    with pytest.raises(InputError, match=r"shares 2 targets .* as part of a combination"):
        add("Singles", singles, training=pairs)
    assert add("Pairs", pairs, training=singles).current


def test_a_hidden_target_cannot_be_served_as_controls(lab, add, part, genes):
    add("Final", part(genes[:4]), final=True)
    screen = lab.upload(part(genes[3:]))
    page = lab.set_up(screen, way="validation", more_controls=genes[3])
    assert "shares 1 target with the starter kit" in page


def test_public_answers_hide_nothing_and_hold_no_hidden_target(lab, add, part, genes):
    add("Public", part(genes[:6]), answers_public=True)
    add("Public too", part(genes[:6]), answers_public=True)
    assert "answers of that phase are public" in lab.edit("public", answers_public="")
    with pytest.raises(InputError, match="answers of that phase are public"):
        add("Hidden", part(genes[5:]))


def test_an_edit_or_a_new_truth_is_checked_too(lab, add, part, genes):
    add("First", part(genes[:4]))
    add("Second", part(genes[:4]))
    assert "shares 4 targets" in lab.edit("second", blind="on")
    final = add("Final", part(genes[4:8]), final=True)
    assert "shares 2 targets" in lab.rescore("first", screen=lab.upload(part(genes[6:])).pk)
    assert lab.challenge.phases.get(slug="first").version.number == 1

    lab.rescore("first", screen=lab.upload(part(genes[8:])).pk)
    lab.press("delete", "second")
    lab.rescore("final", screen=lab.upload(part(genes[:4])).pk)
    assert final.afresh().version.number == 2
    assert "shares 4 targets" in lab.press("roll_back", "first", number=1)


def test_once_revealed_a_finals_targets_can_have_a_public_phase(lab, add, part, genes):
    add("Final", part(genes), final=True)
    for act, phase in (("open", None), ("open", "final"), ("reveal", "final")):
        lab.press(act, phase)
    assert add("Afterwards", part(genes)).takes_entries


def test_a_leak_from_an_earlier_release_is_named_and_its_cells_withheld(
    lab, add, member, part, genes
):
    add("Main", part(genes[6:]), part(genes[:6], name="training.h5ad"))
    Screen.objects.filter(trains__isnull=False).update(trains={"A": genes[:7]})
    assert "shares 1 target" in lab.press("open")
    Challenge.objects.update(is_open=True)
    assert "The phase is saved" in lab.edit("main", daily_quota=2)
    assert "shares 1 target" in lab.client.get(MANAGE).text
    assert set(downloaded_cells(member, "main")) == {"controls.h5ad"}


class Game:
    """Random acts of an organiser. After each, a participant takes and enters all that they can.

    It knows a cell by its counts and not by its label, so it does not lean on the rule's code.
    """

    def __init__(self, seed, lab, member, add, part, whole, genes, write):
        self.rng, self.lab, self.member, self.add, self.part = (
            random.Random(seed),
            lab,
            member,
            add,
            part,
        )
        self.genes, self.write = genes, write
        self.target_cells = cells_in(whole[whole.obs.target_gene != CONTROL])
        self.screen = lab.upload(part(genes))
        self.downloaded, self.scored_on, self.entered = set(), {}, set()

    def act(self):
        rng, lab = self.rng, self.lab
        phases = list(lab.challenge.phases.exclude(current=None).values_list("slug", flat=True))
        acts = {self.divide: 2, self.add_by_web: 2, self.add_by_shell: 2, self.open: 2}
        if phases:
            acts |= {self.delete: 3, self.replace_truth: 2, self.roll_back: 1, self.edit: 2}
            acts |= {self.open_phase: 2, self.reveal: 1, self.withdraw: 0.5}
        (act,) = rng.choices(list(acts), list(acts.values()))
        self.slug = rng.choice(phases) if phases else None
        act()

    def some_cells(self, name="part.h5ad"):
        start, spelling = (
            self.rng.randrange(0, 12, 3),
            self.rng.choice(["{}", "{}+ctrl", "ctrl+{}"]),
        )
        contexts = self.rng.choice(["A", "B", "AB"])
        return self.part(self.genes[start : start + 3], spelling.format, contexts, name)

    def divide(self):
        self.lab.set_up(self.screen, seed=self.rng.randrange(2), training=2, validation=1, final=1)

    def add_by_web(self):
        self.lab.set_up(
            self.lab.upload(self.some_cells()), way=self.rng.choice(["validation", "final"])
        )

    def add_by_shell(self):
        training = self.some_cells("training.h5ad") if self.rng.random() < 0.5 else None
        with suppress(InputError):
            self.add("Shell", self.some_cells(), training, final=self.rng.random() < 0.5)

    def open(self):
        self.lab.press("open")

    def withdraw(self):
        self.lab.press("withdraw")

    def delete(self):
        self.lab.press("delete", self.slug)

    def replace_truth(self):
        self.lab.rescore(self.slug, screen=self.lab.upload(self.some_cells()).pk)
        pending = self.lab.challenge.phases.get(slug=self.slug).pending_id
        self.lab.press("publish", self.slug, version=pending or "", losses=1)

    def roll_back(self):
        self.lab.press("roll_back", self.slug, number=1)

    def edit(self):
        field = self.rng.choice(["blind", "answers_public", "is_final"])
        self.lab.edit(self.slug, **{field: self.rng.choice(["on", ""])})

    def open_phase(self):
        self.lab.press("open", self.slug)

    def reveal(self):
        self.lab.press("reveal", self.slug)

    def take_part(self):
        for phase in self.lab.challenge.phases.exclude(current=None):
            for cells in downloaded_cells(self.member, phase.slug).values():
                self.downloaded |= cells_in(cells)
            if (
                phase.takes_entries
                and phase.current_id not in self.entered
                and self.rng.random() < 0.4
            ):
                self.entered.add(phase.current_id)
                entry = anndata.read_h5ad(phase.version.screen.path)
                entry.X = entry.X[np.random.default_rng(phase.pk).permutation(entry.n_obs)]
                send_whole(self.member, self.write(entry), "own", f"?phase={phase.slug}")
                self.lab.press("nothing")
            board = self.member.get(f"/api/v1/challenges/own/leaderboard?phase={phase.slug}")
            if board.status_code == 200 and not board.json()["blind"]:
                self.scored_on.setdefault(phase.pk, set()).update(self.answers_of(phase))

    def answers_of(self, phase):
        return cells_in(anndata.read_h5ad(phase.version.screen.path)) & self.target_cells

    def check(self):
        for phase in self.lab.challenge.phases.exclude(current=None):
            hidden = set() if phase.answers_public else self.answers_of(phase)
            assert hidden.isdisjoint(self.downloaded), f"cells of {phase} were downloaded"
            if phase.sealed:
                for other, cells in self.scored_on.items():
                    assert other == phase.pk or hidden.isdisjoint(cells), (
                        f"{phase} was scored openly"
                    )
                for evaluation in phase.version.evaluations.exclude(score=None):
                    self.check_no_page_shows(phase, evaluation)

    def check_no_page_shows(self, phase, evaluation):
        entry, digits = evaluation.submission_id, f"{abs(evaluation.score):.2f}"
        pages = ["", "board.json", "board.csv", "progress/", "submissions/", "badge.svg"]
        urls = [f"/challenges/own/{page}?phase={phase.slug}" for page in pages]
        for url in [*urls, f"/challenges/own/entries/{entry}/", "/"]:
            assert digits not in self.member.get(url, follow=True).text, url
        assert self.member.get(f"/api/v1/submissions/{entry}").json().get("score") is None


def cells_in(cells):
    return {row.tobytes() for row in cells.X.toarray()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_no_sequence_of_acts_gives_an_answer_away(
    seed, lab, member, add, part, whole, genes, write
):
    game = Game(seed, lab, member, add, part, whole, genes, write)
    for step in range(1, 100):
        game.act()
        if step % 13 == 0:
            game.open()
        game.take_part()
        game.check()
        if step >= 25 and game.downloaded:
            break
    assert game.downloaded
    assert find_leaks(lab.challenge) == []
