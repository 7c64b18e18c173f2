"""`plyglass view` serves the site and the named runs, and no other file."""

import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from conftest import ROOT, plyglass

RUN = ROOT / "tests/stored/1/match"


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site/files-0").mkdir(parents=True)
    (tmp_path / "site/index.html").write_text("page")
    (tmp_path / "site/files-0/cpu_bg.wasm").write_text("worker")
    (tmp_path / "secret.txt").write_text("secret")
    return tmp_path / "site"


@pytest.fixture
def url(site):
    command = ["plyglass", "view", RUN, "--port", "0", "--site-directory", site]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield urlsplit(server.stdout.readline().strip())
        server.kill()


def send_request(url, path, method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", url.port, timeout=30)
    connection.request(method, path, headers=headers)
    return connection.getresponse()


def test_the_site_its_embedded_assets_and_the_run_are_served(url):
    assert url.fragment == "/open/1"
    assert send_request(url, "/?code=1").read() == b"page"
    assert send_request(url, "/files-0/cpu_bg.wasm").getheader("Content-Type") == "application/wasm"
    expected_puzzles = (ROOT / "assets/puzzles/lichess.csv").read_bytes()
    assert send_request(url, "/files-0/puzzles/lichess.csv").read() == expected_puzzles
    assert send_request(url, "/runs/0/traces.jsonl").read() == (RUN / "traces.jsonl").read_bytes()


def test_no_other_file_method_or_host_is_served(url, site):
    secret = site.parent / "secret.txt"
    for path in [
        "/../secret.txt",
        "/%2e%2e/secret.txt",
        f"/{secret}",
        "/files-0/../../secret.txt",
        "/runs/0/games.pgn",
    ]:
        assert send_request(url, path).status == 404, path
    assert send_request(url, "/", "PUT").status == 405
    assert send_request(url, "/runs/0/traces.jsonl", Host=f"localhost.example:{url.port}").status == 403


def test_a_missing_site_a_missing_run_and_a_busy_port_are_named(url, site):
    assert "--site-directory" in plyglass("view", "--site-directory", site.parent, ok=False)
    assert "is not a run directory" in plyglass("view", site, "--site-directory", site, ok=False)
    assert "--port" in plyglass("view", "--port", url.port, "--site-directory", site, ok=False)
