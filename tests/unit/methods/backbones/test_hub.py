"""The real client, against a stand-in Hub on loopback that serves files and cannot list them."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest
from extras import import_extra

from damt_bench.base.errors import InputError
from damt_bench.base.models import hub
from damt_bench.base.models.checkpoint import Checkpoint

MAIN, PULL = "a" * 40, "b" * 40
SMALL = {"config.json": b"{}", "source.spm": b"pieces", "vocab.txt": b"words"}
SHARD = "model-00001-of-00001.safetensors"
INDEX = json.dumps({"weight_map": {"a": SHARD, "b": "pickle.bin"}}).encode()
FILES = {
    ("new", MAIN): SMALL | {"model.safetensors": b"new"},
    ("sharded", MAIN): SMALL
    | {"model.safetensors.index.json": INDEX, SHARD: b"", "pickle.bin": b""},
    ("old", MAIN): SMALL | {"pytorch_model.bin": b""},
    ("old", PULL): SMALL | {"model.safetensors": b"converted"},
    ("stale", MAIN): SMALL | {"pytorch_model.bin": b""},
    ("stale", PULL): SMALL | {"model.safetensors": b"of older weights"},
    ("mirrored", MAIN): SMALL | {"model.safetensors": b"new"},
    ("chat", MAIN): SMALL | {"model.safetensors": b"new", "chat_template.jinja": b"turns"},
    ("pickled", MAIN): SMALL | {"pytorch_model.bin": b""},
}


def proposal(number, author):
    return {
        "title": "safetensors",
        "num": number,
        "author": {"name": author},
        "createdAt": "2024-01-01T00:00:00.000Z",
        "status": "open",
        "repo": {"name": "me/old", "type": "model"},
        "isPullRequest": True,
    }


def commit_of(name):
    return {
        "id": name,
        "authors": [],
        "date": "2024-01-01T00:00:00.000Z",
        "title": "",
        "message": "",
    }


class Handler(BaseHTTPRequestHandler):
    failing = ""

    def do_HEAD(self):
        path = unquote(self.path).partition("?")[0]
        commit = PULL if "refs/pr/4" in path or PULL in path else MAIN
        parts = path.split("/")
        body = FILES.get((parts[2], commit), {}).get(parts[-1])
        if path in ("/api/models/me/old/discussions", "/api/models/me/stale/discussions"):
            proposals = [proposal(4, "SFconvertbot"), proposal(9, "someone")]
            body = json.dumps({"count": 2, "start": 0, "discussions": proposals}).encode()
        if path.endswith("/commits/refs/pr/4"):
            parent = MAIN if "/old/" in path else "c" * 40
            body = json.dumps([commit_of(PULL), commit_of(parent)]).encode()
        self.send_response(503 if parts[-1] == self.failing else 404 if body is None else 200)
        if body is None and parts[2] != "mirrored":
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def go_offline(tmp_path, monkeypatch):
    constants = import_extra("huggingface_hub.constants")

    def switch(offline=True):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
        hub.fetch_config.cache_clear()
        hub.fetch_checkpoint.cache_clear()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        switch(offline=False)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield switch
        server.shutdown()
        thread.join()
    switch()


@pytest.mark.parametrize("name", ["me/new", "me/sharded", "me/old", "me/mirrored"])
def test_what_worked_online_works_offline_and_quietly(name, go_offline, capsys):
    online = Checkpoint.named(name)
    assert (online.folder / "source.spm").read_bytes() == b"pieces"
    assert (online.folder / "vocab.txt").read_bytes() == b"words"
    assert not list(online.folder.glob("*.bin"))
    capsys.readouterr()
    go_offline()
    assert Checkpoint.named(name) == online
    said = "me/old has no safetensors, so me/old@refs/pr/4 is used.\n" if name == "me/old" else ""
    assert capsys.readouterr().err == said


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("me/absent", "Hub did not give it"),
        ("me/pickled", "loads no pickle"),
        ("me/stale", "older commit.*me/stale@refs/pr/4"),
    ],
)
def test_what_the_hub_lacks_is_named(name, reason, go_offline):
    with pytest.raises(InputError, match=reason):
        Checkpoint.named(name)


def test_a_passing_failure_is_not_taken_for_a_missing_file(go_offline, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr(Handler, "failing", "chat_template.jinja")
    with pytest.raises(InputError, match=r"chat_template\.jinja.*Try again.*503"):
        Checkpoint.named("me/chat")
    go_offline()
    with pytest.raises(InputError, match="without HF_HUB_OFFLINE"):
        Checkpoint.named("me/chat")
    go_offline(False)
    monkeypatch.setattr(Handler, "failing", "")
    assert "chat_template.jinja" in dict(Checkpoint.named("me/chat").digests)


def test_what_a_mirror_lacks_is_asked_for_once(go_offline, monkeypatch):
    first = Checkpoint.named("me/mirrored")
    go_offline(False)
    monkeypatch.setattr(Handler, "failing", "merges.txt")
    assert Checkpoint.named("me/mirrored") == first


def test_files_that_another_program_fetches_change_no_key(go_offline):
    first = Checkpoint.named("me/new")
    (first.folder / "modules.json").write_text("[]")
    assert Checkpoint.named("me/new").digests == first.digests
    assert first.unchanged_folder() == first.folder
    assert "modules.json" in dict(Checkpoint.named(str(first.folder)).digests)
