"""Images from a release, which a server on loopback plays."""

import json
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from ftmkit.boards import all_boards, board_named
from ftmkit.errors import UserError
from ftmkit.flashing import build, release
from ftmtag import VERSION
from support import ROOT, images

S2 = board_named("esp32s2")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A release with the S2's image, listed as the workflow lists it."""
    folder, asked = tmp_path / "release", []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    def publish(content):
        (folder / S2.image.name).write_bytes(content)
        subprocess.run("sha256sum -- *.bin > SHA256SUMS", shell=True, cwd=folder, check=True)

    folder.mkdir()
    publish(images.image())
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(release.SETTING, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FTMKIT_CACHE", str(tmp_path / "cache"))
        yield SimpleNamespace(folder=folder, asked=asked, publish=publish, server=server)
        server.shutdown()


def fetched():
    return release.fetch(S2, release.address())


def test_an_image_is_fetched_once_and_again_if_it_has_changed(served):
    assert fetched().read_bytes() == fetched().read_bytes() == images.image()
    assert served.asked.count(f"/{S2.image.name}") == 1
    fetched().write_bytes(b"damaged in the cache")
    assert fetched().read_bytes() == images.image()
    served.publish(b"replaced")
    assert fetched().read_bytes() == b"replaced"
    (served.folder / "SHA256SUMS").write_text("<html>Log in to this network")
    assert fetched().read_bytes() == b"replaced"
    served.server.shutdown()
    served.server.server_close()
    assert fetched().read_bytes() == b"replaced"


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (S2.image.name, images.image()[:-9], "wrong checksum"),
        (S2.image.name, None, "answers 404"),
        ("SHA256SUMS", None, "answers 404"),
        ("SHA256SUMS", b"<html>", "does not list"),
    ],
    ids=range(4),
)
def test_what_cannot_be_verified_is_not_kept(name, content, said, served, tmp_path):
    (served.folder / name).write_bytes(content) if content else (served.folder / name).unlink()
    with pytest.raises(UserError, match=f"{said}.*make firmware BOARD=esp32s2"):
        fetched()
    assert not [*(tmp_path / "cache").rglob("*.bin")]


@pytest.mark.parametrize(
    ("remote", "project"),
    [
        ("https://github.com/owner/kit.py.git", "owner/kit.py"),
        ("https://user:secret@github.com/owner/kit/", "owner/kit"),
        ("git@github.com:owner/kit.git", "owner/kit"),
        ("ssh://git@github.com/owner/kit", "owner/kit"),
        ("https://github.com.example.org/owner/kit", None),
        ("https://example.org/github.com/owner/kit", None),
        ("../kit", None),
    ],
)
def test_the_address_follows_from_a_remote_on_github(remote, project, tmp_path, monkeypatch):
    expected = project and f"https://github.com/{project}/releases/download/v{VERSION}"
    for command in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    monkeypatch.setattr(release, "CHECKOUT", tmp_path)
    assert release.address() == expected
    # A copy inside someone's repository is not that project.
    monkeypatch.setattr(release, "CHECKOUT", tmp_path / "vendored")
    assert release.address() is None

    monkeypatch.setattr(release, "CHECKOUT", None)
    installed = SimpleNamespace(read_text=lambda _: json.dumps({"url": remote}))
    monkeypatch.setattr(release.metadata, "distribution", lambda _: installed)
    assert release.address() == expected


def test_the_workflow_builds_each_board_from_the_source_that_the_build_wants():
    workflow = (ROOT / ".github/workflows/ci.yml").read_text()
    listed = workflow.partition("board: [")[2].partition("]")[0].split(", ")
    assert sorted(listed) == [board.name for board in all_boards()]
    assert f"--branch v{build.MICROPYTHON} " in workflow


@pytest.mark.slow
def test_flash_takes_the_release_unless_a_current_image_is_built(
    served, new_board, mock_bootloader, cli, tmp_path
):
    board = new_board(IMAGE="blank", BOOTLOADER=mock_bootloader("esp32s2"))
    (tmp_path / "build").mkdir()
    (tmp_path / S2.image).write_bytes(images.image(marks="MicroPython ftmkit-api-1"))
    flash = ("flash", "--port", board.port, "--role", "initiator", "--yes", "--json")
    result = json.loads(cli(*flash).stdout)
    assert (result["wrote_image"], result["hello"]["code"]) == (True, "frozen")
    assert served.asked == ["/SHA256SUMS", f"/{S2.image.name}"]
    (tmp_path / S2.image).write_bytes(images.image())
    assert json.loads(cli(*flash, "--new-image").stdout)["wrote_image"]
    assert len(served.asked) == 2
