"""Who may ask the server, how much they may send, and what a read-only server gives away."""

import http.client
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

import cislink
from cislink.app import create_app
from cislink.components.guards import is_loopback
from cislink.components.library import Library
from cislink.core import limits

CHANGES = [("POST", "/run/new"), ("PUT", "/run/upload"), ("POST", "/run/do/start"), ("POST", "/run/open")]
READS = [("GET", "/suggest?q=a"), ("GET", "/run/state"), ("GET", "/run/study.toml"), ("GET", "/_dash-layout")]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CISLINK_STUDIES", str(tmp_path / "studies"))
    return tmp_path / "studies"


def client_of(study, read_only=False):
    return create_app(Library([study], read_only)).server.test_client()


def section(client, name, query=""):
    asked = {
        "output": '{"section":["MATCH"]}.children',
        "outputs": {"id": {"section": name}, "property": "children"},
        "inputs": [[{"id": {"query": name, "section": name}, "property": "data", "value": query}]],
    }
    answer = client.post("/_dash-update-component", json=asked)
    assert answer.status_code == 200
    return str(answer.json["response"])


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8050", "127.0.0.1:8050", "[::1]:8050"])
def test_this_machines_names_are_answered(demo, home, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert "draft" in client_of(demo).post("/run/new", json={}, headers=headers).json


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost.other.example:8050", "Origin": "http://localhost.other.example:8050"}, 400),
        ({"Host": "[::1"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://["}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
def test_other_sites_neither_read_nor_write(demo, home, headers, status):
    client = client_of(demo)
    for method, path in CHANGES + READS:
        assert client.open(path, method=method, json={}, headers=headers).status_code == status
    assert not home.exists()


def test_another_site_may_link_to_a_page_but_not_post_a_form(demo, home):
    client, arrival = client_of(demo), {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    page = client.get("/run", headers=arrival)
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert client.post("/run/new", data={}, headers=arrival).status_code == 403
    assert client.post("/run/new", data="{}", content_type="text/plain").status_code == 415  # from an old browser
    assert not home.exists()


def test_only_loopback_addresses_count_as_this_machine():
    assert all(map(is_loopback, ["localhost", "127.0.0.1", "::1"]))
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "*", "192.0.2.1", "lab.example"]))


def test_ordinary_routes_take_only_small_requests(demo, home):
    client, body = client_of(demo), b" " * (limits.REQUEST_BYTES + 1)
    for path in "/_dash-update-component", "/run/new", "/run/do/path":
        answer = client.post(path, data=body, content_type="application/json")
        assert (answer.status_code, answer.text) == (413, "The request is over the limit of 1 MB.")
    assert client.put("/run/upload", data=b" " * (limits.UPLOAD_PIECE_BYTES + 1)).status_code == 413


def test_the_server_refuses_a_huge_body_before_it_is_sent(demo, home):
    command = [sys.executable, "-m", "cislink", "serve", str(demo.folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            connection = http.client.HTTPConnection(urlsplit(server.stdout.readline().split()[3]).netloc, timeout=30)
            connection.request("PUT", "/run/upload", headers={"Content-Length": str(limits.LIST_BYTES + 1)})
            assert connection.getresponse().status == 413
            connection.close()
        finally:
            server.terminate()


def test_a_read_only_server_takes_nothing_and_says_why(demo, home):
    draft = client_of(demo).post("/run/new", json={}).json["draft"]
    before, client = sorted(home.rglob("*")), client_of(demo, read_only=True)
    for method, path in [*CHANGES, *READS[1:3], ("POST", "/run/do/path"), ("POST", "/run/do/example")]:
        answer = client.open(f"{path}?draft={draft}&name=a&size=0&offset=0", method=method, json={"name": "blood"})
        assert answer.status_code == 403
        assert "starts no runs" in answer.text
    assert client.post("/variant-lists?name=a.txt", data="chr1:100").status_code == 403
    assert sorted(home.rglob("*")) == before
    assert "starts no runs" in section(client, "run-notices")
    for name in "add", "examples", "files", "start", "drafts", "saved":
        assert "'children': None" in section(client, f"run-{name}", f"draft={draft}")


@pytest.mark.parametrize("read_only", [False, True])
def test_messages_show_the_servers_folders_only_on_its_own_machine(demo, tmp_path, read_only):
    study = cislink.open(shutil.copytree(demo.folder, tmp_path / "privé lab" / "mine"))
    client = client_of(study, read_only)
    shutil.rmtree(study.folder)
    for message in section(client, "funnel"), client.get("/download/funnel.tsv").text:
        assert "mine: was replaced or moved" in message
        assert ("privé lab" in message) != read_only
