"""An organiser who works through the web's forms, and a participant who takes all they can."""

import io

import anndata

from leaderboard.challenges.models import Challenge
from leaderboard.evaluations import tasks
from leaderboard.evaluations.worker import work_once
from tests.support.uploading import BYTES

MANAGE = "/challenges/own/manage/"


class Organiser:
    """Runs the challenge "own". Each act waits for the workers, and returns the page it ends on."""

    def __init__(self, client):
        self.client = client
        people = client.user.username
        client.post("/new/", {"title": "Own", "slug": "own", "team_size": 4, "people": people})

    @property
    def challenge(self):
        return Challenge.objects.get(slug="own")

    def upload(self, path):
        self.client.generic("POST", "/api/v1/challenges/own/screens", path.read_bytes(), BYTES)
        self._work()
        return self.challenge.screens.last()

    def set_up(self, screen, **changes):
        quick = {"ranked": ["expr_mae"], "min_cells": 1}
        self._send_form(f"{MANAGE}screens/{screen.pk}/?preset=v2", quick | changes)
        return self.client.get(MANAGE).text

    def edit(self, phase, **changes):
        return self._send_form(f"{MANAGE}phases/{phase}/", changes)

    def rescore(self, phase, **changes):
        url = f"{MANAGE}phases/{phase}/rescore/"
        return self._send_form(url, changes) + self.client.get(url).text

    def press(self, act, phase=None, **fields):
        url = f"{MANAGE}phases/{phase}/change/" if phase else f"{MANAGE}change/"
        page = self.client.post(url, {"act": act, **fields}, follow=True).text
        self._work()
        return page

    def _send_form(self, url, changes):
        offered = {field.name: field.value() for field in self.client.get(url).context["form"]}
        form = {name: value for name, value in offered.items() if value is not None}
        response = self.client.post(url, form | changes, follow=True)
        self._work()
        return response.text

    def _work(self):
        while work_once(tasks.attempt):
            pass


def downloaded_cells(client, phase):
    """By file name, the cells in a phase's kit. Empty if the client may not have it."""
    files = "/api/v1/challenges/own/files"
    listing = client.get(f"{files}?phase={phase}")
    names = [file["name"] for file in listing.json()] if listing.status_code == 200 else []
    return {
        name: anndata.read_h5ad(io.BytesIO(client.get(f"{files}/{name}?phase={phase}").getvalue()))
        for name in names
        if name.endswith(".h5ad")
    }
