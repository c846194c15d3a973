"""Run a released Cellboard, from this repository's history, and have it make a site.

`python -m tests.support.released COMMIT ARCHIVE` stores such a site for tests/stored.
"""

import io
import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import anndata
import httpx

from benchmarks.processes import cellboard, environment, new_token, serving
from scoring.simulate import Simulation
from tests.support import needs

SCREEN = Simulation(targets=24, cells=8, controls=40, genes=50, depth=1500, strength=1)
PHASES = ("main", "final")


def released_env(commit, folder, env):
    """`env`, in which the command runs that commit's code."""
    checkout = Path(__file__).parents[2]
    done = subprocess.run(["git", "-C", checkout, "archive", commit], capture_output=True)
    if done.returncode:
        needs.absent(f"This clone does not have the commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return env | {"PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}


def make_site(env, folder):
    """Make a challenge with a training set, a rescored public phase, and a blind final.

    `folder` gets an entry for each phase, and the boards as staff see them.
    """
    with tempfile.TemporaryDirectory() as scratch:
        sets = Path(scratch)
        SCREEN.write_real(sets / "screen.h5ad")
        SCREEN.write_prediction(sets / "model.h5ad", skill=0.7)
        shares = ["--shares", 1, 5, 2, "--min-cells", 1]
        cellboard("split", "screen", sets / "screen.h5ad", "-o", sets, *shares, env=env)
        scoring = ["--preset", "v2", "--rank", "pds_cosine,expr_mae", "--show", "delta_pearson"]
        main = ["--real", sets / "validation.h5ad", "--training", sets / "training.h5ad"]
        cellboard("challenge", "create", "cup", *main, *scoring, env=env)
        final = ["Final", "--final", "--real", sets / "final.h5ad"]
        cellboard("phase", "create", "cup", *final, *scoring, env=env)
        model = anndata.read_h5ad(sets / "model.h5ad")
        for phase, name in zip(PHASES, ("validation", "final"), strict=True):
            labels = anndata.read_h5ad(sets / f"{name}.h5ad").obs.target_gene
            model[model.obs.target_gene.isin(labels)].write_h5ad(folder / f"{phase}.h5ad")
    token = new_token("first", "--staff", "--team", "Blue", env=env)
    with serving(env) as web:
        for phase in PHASES:
            submit(folder / f"{phase}.h5ad", phase, web, env | {"CELLBOARD_TOKEN": token})
        cellboard("rescore", "cup", "--phase", "main", "--rank", "expr_mae", "--wait", env=env)
        (folder / "boards.json").write_text(json.dumps(boards(web, token)))


def submit(file, phase, web, env):
    where = ["--server", web.address, "--challenge", "cup", "--phase", phase]
    return json.loads(cellboard("submit", file, *where, "--wait", "--json", env=env).stdout)


def boards(web, token):
    url, headers = (
        f"{web.address}/api/v1/challenges/cup/leaderboard",
        {"Authorization": f"Bearer {token}"},
    )
    return {
        phase: httpx.get(url, params={"phase": phase}, headers=headers).json() for phase in PHASES
    }


def store_site(commit, archive):
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        make_site(released_env(commit, source, environment(CELLBOARD_DATA=data)), Path(folder))
        with closing(sqlite3.connect(data / "cellboard.sqlite3", isolation_level=None)) as database:
            database.executescript(  # these name the machine
                "DELETE FROM evaluations_worker; UPDATE evaluations_evaluation SET worker = '';"
                "VACUUM"
            )
        (data / "secret-key").unlink()
        shutil.make_archive(archive.removesuffix(".tar.xz"), "xztar", folder)


if __name__ == "__main__":
    store_site(*sys.argv[1:])
