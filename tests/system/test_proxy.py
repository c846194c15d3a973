"""The site behind real nginx, with TLS on a port of its own, and the block from the manual."""

import re
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from benchmarks.processes import (
    COMMAND,
    Service,
    cellboard,
    environment,
    free_port,
    new_token,
    serving,
    wait_for,
)
from scoring.simulate import Simulation
from tests.support import needs
from tests.support.browsing import password_in

pytestmark = pytest.mark.slow

#: Its controls take 25 MB, which is more than the sockets on the way can hold.
SCREEN = Simulation(targets=6, cells=30, controls=4000, genes=1500, depth=20_000, strength=1)
MANUAL = Path(__file__).parents[2] / "docs" / "operations.md"
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr info;
events {{}}
http {{
    log_format brief "$request_method $uri $status $http_range";
    access_log access.log brief;
    client_body_temp_path body; proxy_temp_path spool;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        {block}
    }}
}}
"""


class SlowLink:
    """Passes connections on to a port at a few MB/s, and cuts the first that gets past `cut_at`."""

    def __init__(self, port, cut_at):
        self.listener, self.port, self.cut_at = socket.create_server(("127.0.0.1", 0)), port, cut_at
        self.address = f"https://127.0.0.1:{self.listener.getsockname()[1]}"
        self.cut, self.carried = threading.Event(), 0
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection(("127.0.0.1", self.port))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, target):
        with suppress(OSError):
            while piece := source.recv(1 << 16):
                target.sendall(piece)
                self.carried += len(piece)
                time.sleep(0.008)
                if self.carried > self.cut_at and not self.cut.is_set():
                    self.cut.set()
                    break
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("proxy"), free_port()
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "certificate.pem"]
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [needs.program("openssl"), "req", "-x509", *key, *names],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    env = environment(
        CELLBOARD_DATA=folder / "data",
        CELLBOARD_URL=f"https://127.0.0.1:{port}",
        SSL_CERT_FILE=folder / "certificate.pem",
    )
    SCREEN.write_real(folder / "real.h5ad")
    SCREEN.write_prediction(folder / "pred.h5ad", skill=0.7)
    cellboard(
        "challenge",
        "create",
        "cup",
        "--real",
        folder / "real.h5ad",
        "--rank",
        "expr_mae",
        "--preset",
        "v2",
        env=env,
    )
    env["CELLBOARD_TOKEN"] = new_token("first", env=env)
    with serving(env) as web:
        block = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.S)[1]
        block = block.replace("http://127.0.0.1:8000", web.address)
        (folder / "nginx.conf").write_text(NGINX.format(port=port, block=block))
        command = [needs.program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with Service(command, "nginx/") as nginx:
            yield env, folder, port, nginx


def test_an_upload_and_the_links_to_it(site):
    env, folder, _, _ = site
    public, pred = env["CELLBOARD_URL"], folder / "pred.h5ad"
    said = cellboard(
        "submit", pred, "--server", public, "--challenge", "cup", "--wait", env=env
    ).stdout
    assert f"{public}/challenges/cup/entries/1/" in said

    account = cellboard("user", "create", "second", env=env).stdout
    trusted = ssl.create_default_context(cafile=env["SSL_CERT_FILE"])
    with httpx.Client(base_url=public, verify=trusted, follow_redirects=True) as browser:

        def post(page, target, **form):
            browser.get(page)
            form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
            return browser.post(
                target, data=form, headers={"Referer": public + page}
            ).raise_for_status()

        post("/accounts/login/", "/accounts/login/", login="second", password=password_in(account))
        team = "/challenges/cup/team/"
        post(team, f"{team}change/", act="name", name="Red")
        assert f"{public}/invitations/" in post(team, f"{team}change/", act="invite").text
        assert f"--server {public} " in browser.get("/challenges/cup/submit/").text
        assert f"{public}/challenges/cup/badge.svg" in browser.get("/challenges/cup/share/").text


@pytest.mark.parametrize("interrupted", ["the connection", "the command too"])
def test_a_slow_download_is_cut_and_resumed(interrupted, site, tmp_path):
    env, folder, port, nginx = site
    (served,) = folder.glob("data/references/*/kit/controls.h5ad")
    size, log = served.stat().st_size, folder / "access.log"
    link, seen = SlowLink(port, cut_at=size // 2), len(log.read_text())
    command = ["kit", "--server", link.address, "--challenge", "cup", "-o", str(tmp_path)]
    with link.listener:
        if interrupted == "the command too":
            with subprocess.Popen([*COMMAND, *command], env=env) as first:
                wait_for(link.cut.is_set)
                first.kill()
        cellboard(*command, env=env)
    assert (tmp_path / "controls.h5ad").read_bytes() == served.read_bytes()
    assert not list(tmp_path.glob(".*"))
    offsets = re.findall(r"controls\.h5ad 206 bytes=(\d+)-", log.read_text()[seen:])
    assert int(offsets[-1]) > size // 3
    assert link.carried < 1.2 * size
    assert "buffered to a temporary file" not in nginx.output
