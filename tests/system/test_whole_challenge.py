"""An organiser and two participants, in browsers, from a screen to the reveal of a blind final."""

import email
import email.policy
import json
import re
import subprocess
import sys

import anndata
import pytest
from aiosmtpd.controller import Controller

from benchmarks.processes import cellboard, environment, free_port, serving, wait_for
from scoring.simulate import Simulation
from tests.support.browsing import follow, password_in, press, reaches, sign_in, teams_on, upload

pytestmark = pytest.mark.slow

SCREEN = Simulation(targets=40, cells=30, controls=300, genes=300, depth=4000, strength=0.7)
PASSWORD = "a long enough phrase"


@pytest.fixture
def mail():
    class Inbox(list):
        async def handle_DATA(self, _server, _session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    server = Controller(inbox := Inbox(), "127.0.0.1", free_port())
    server.start()
    inbox.url = f"smtp://127.0.0.1:{server.port}"
    yield inbox
    server.stop()


def sign_up(page, board, name, mail):
    page.goto(board)
    follow(page, "Sign up")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Email").fill(f"{name}@example.org")
    for field in page.get_by_label("Password").all():
        field.fill(PASSWORD)
    press(page, "Sign Up")
    sent = wait_for(lambda: [own for own in mail if own["To"] == f"{name}@example.org"])
    page.goto(re.search(r"http://\S+", sent[0].get_content())[0])
    press(page, "Confirm")
    page.goto(board)


def test_a_whole_challenge(new_page, mail, tmp_path, write):
    SCREEN.write_real(tmp_path / "screen.h5ad")
    SCREEN.write_prediction(tmp_path / "model.h5ad", skill=0.8)
    model = anndata.read_h5ad(tmp_path / "model.h5ad")
    env = environment(CELLBOARD_DATA=tmp_path / "data", CELLBOARD_EMAIL_URL=mail.url)
    account = cellboard("user", "create", "lab", "--organiser", env=env).stdout
    lab, blue, red = new_page(), new_page(), new_page()
    lab.set_default_timeout(90_000)

    with serving(env) as web:
        board = f"{web.address}/challenges/cup/"
        remote = ["--server", web.address, "--challenge", "cup"]

        def for_phase(name):
            rules = blue.request.get(f"{web.address}/api/v1/challenges/cup?phase={name}").json()
            return write(model[model.obs.target_gene.isin(rules["perturbations"]["A"])].copy())

        def edit_phase(name, label, value):
            lab.goto(f"{board}manage/")
            follow(lab, name)
            lab.get_by_label(label).fill(value)
            press(lab, "Save")

        sign_in(lab, web.address, "lab", password_in(account))
        follow(lab, "New challenge")
        lab.get_by_label("Title").fill("Cup")
        lab.get_by_label("Name in addresses").fill("cup")
        press(lab, "Create")
        lab.get_by_label("Real cells").set_input_files(tmp_path / "screen.h5ad")
        press(lab, "Upload the screen")
        follow(lab, "Make phases of it")
        for name, share in (("Training", "20"), ("Validation", "40"), ("Final", "40")):
            lab.get_by_label(f"{name} share").fill(share)
        press(lab, "Make the phases")
        lab.get_by_text("No opening date yet, blind").wait_for()
        edit_phase("Final", "Opens, UTC", "2999-01-01T00:00")
        assert "Smallest detectable difference" in lab.locator("#preview").inner_text()
        follow(lab, "Set-up")
        press(lab, "Open the challenge")

        sign_up(blue, board, "blue", mail)
        follow(blue, "Team")
        blue.get_by_label("Team name").fill("Blue")
        press(blue, "Found the team")
        upload(blue, board, for_phase("validation"), "good model")
        assert "Rank 1 of 1" in reaches(blue, "scored")

        sign_up(red, board, "red", mail)
        follow(red, "red")
        red.get_by_label("Name of a new token").fill("laptop")
        press(red, "Make a token")
        theirs, kit = (
            environment(CELLBOARD_TOKEN=red.locator(".copy").inner_text()),
            tmp_path / "kit",
        )
        cellboard("kit", *remote, "-o", kit, env=theirs)
        subprocess.run([sys.executable, kit / "make_entry.py", kit / "entry.h5ad"], check=True)
        cellboard("prep", kit / "entry.h5ad", "--kit", kit, "-o", kit / "entry.vcc")
        assert "valid entry" in cellboard("check", kit / "entry.vcc", "--kit", kit).stdout
        done = cellboard("submit", kit / "entry.vcc", *remote, "--wait", "--json", env=theirs)
        assert json.loads(done.stdout)["score"] < 0.1
        assert teams_on(blue, board) == ["Blue", "red"]

        follow(lab, "Rescore")
        lab.get_by_role("group", name="Ranked metrics").get_by_label(
            "Direction reach", exact=True
        ).uncheck()
        press(lab, "Start the rescore")
        assert "Blue" in lab.locator(".moves").inner_text()
        assert "Direction reach" in blue.goto(board).text()
        press(lab, "Publish")
        lab.get_by_text("The board shows version 2").wait_for()
        assert "Direction reach" not in blue.goto(board).text()
        press(lab, "Roll back")
        lab.get_by_text("The board goes back to version 1").wait_for()
        assert "Direction reach" in blue.goto(board).text()

        edit_phase("Validation", "Closes, UTC", "2001-01-01T00:00")
        follow(lab, "Set-up", "Final")
        press(lab, "Open it now")
        upload(blue, board, for_phase("final"), "last model")
        assert "This phase is blind" in reaches(blue, "scored")
        assert (teams_on(red, f"{board}?phase=final"), teams_on(red, board)) == (
            [],
            ["Blue", "red"],
        )
        press(lab, "Reveal the scores")
        lab.get_by_text("The scores are public").wait_for()
        assert teams_on(red, board) == ["Blue"]
        follow(lab, "Audit log")
        assert "Revealed the scores of Final" in lab.locator("main").inner_text()
        wait_for(lambda: any("last model: scored" in own["Subject"] for own in mail))
