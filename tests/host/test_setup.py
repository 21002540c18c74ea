"""The set-up page with no browser: what it saves, what it keeps, and what it refuses."""

import io
import json
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

from ftmkit.anchors import read_anchors
from ftmkit.cli.site_setup import next_command
from ftmkit.data import outputs
from ftmkit.errors import UserError
from ftmkit.livemap import LiveMap, read_plan
from ftmkit.livemap.recording import Recording
from ftmkit.livemap.setup_page import SetupPage
from ftmkit.livemap.site_files import SiteFiles
from ftmkit.positioning.geometry import Geometry
from ftmkit.rooms import read_rooms
from support.sites import ROOM, anywhere, scans_at

FREE = ("127.0.0.1", 0)
ANCHORS, ROOMS = Path("anchors.csv"), Path("rooms.csv")
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="20" height="10"/>'
SURVEY = "anchor,x_m,y_m,dist_est_m\na,1,2,3.5\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FTMKIT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "site").mkdir()
    monkeypatch.chdir(tmp_path / "site")


@pytest.fixture
def page():
    with serving() as served:
        yield served


def serving(plan=None, rows=()):
    files = SiteFiles(ANCHORS, ROOMS, plan and Path(plan))
    return SetupPage(files, rows, FREE, lambda: next_command(files))


def ask(page, name, body=None, root=None, **headers):
    """The status, and the answer's JSON or text."""
    url = urlsplit(page.url)
    connection = HTTPConnection("127.0.0.1", url.port, timeout=10)
    content = json.dumps(body) if isinstance(body, dict) else body
    connection.request(
        "GET" if body is None else "POST", (root or url.path) + name, content, headers
    )
    with connection.getresponse() as response:
        text = response.read().decode()
    return response.status, json.loads(text) if response.status == 200 else text


def anchors(**places):
    return {"anchors": [{"name": name, "at_m": at} for name, at in places.items()]}


def room(name="hall", corners_m=((0, 0), (4, 0), (4, 3)), **more):
    return {"name": name, "corners_m": corners_m, **more}


def image(kind="png", colour="red"):
    Image.new("RGB", (20, 10), colour).save(encoded := io.BytesIO(), kind)
    return encoded.getvalue()


def save_plan(page, content, name="a.png", extent_m=(-1, 0, 7, 4)):
    status, plan = ask(page, f"plan?name={name}", content)
    assert status == 200, plan
    return ask(page, "save", {"plan": {"id": plan["id"], "extent_m": extent_m}})


def files():
    return sorted(path.name for path in Path().iterdir())


def backups():
    return {path.read_bytes() for path in Path(".ftmkit-backups").glob("[!.]*")}


def test_saving_needs_the_secret_and_the_servers_own_name(page):
    for root in "/", f"/{'0' * 32}/":
        assert ask(page, "save", anchors(a=(1, 2)), root)[0] == 403
        assert ask(page, "plan", image(), root)[0] == 403
    assert ask(page, "save", anchors(a=(1, 2)), Host="other.example")[0] == 403
    assert ask(page, "save")[0] == 404  # by GET
    with LiveMap(Geometry({"a": (0, 0), "b": (1, 0)}), address=FREE) as live_map:
        assert ask(live_map, "save", anchors(a=(1, 2)))[0] == 404
    assert files() == []


def test_only_the_named_files_are_written(page):
    assert save_plan(page, image(), "../elsewhere.png")[0] == 200
    _, saved = ask(page, "save", anchors(a=(1, 2)) | {"rooms": [room()], "path": "other.csv"})
    assert files() == ["anchors.csv", "plan.png", "plan.png.extent.json", "rooms.csv"]
    assert not Path("../elsewhere.png").exists()
    assert saved["command"] == (
        "ftmkit locate live --map --anchors anchors.csv --rooms rooms.csv --floor-plan plan.png"
    )
    assert read_plan(Path("plan.png")).extent_m == (-1, 0, 7, 4)
    assert read_plan(Path("plan.png"), 2.0).extent_m == (0, 0, 2, 1)


def test_every_earlier_version_is_kept(page):
    earlier = set()
    for x_m, colour in enumerate(["red", "green", "blue", "white"]):
        earlier |= {path.read_bytes() for path in Path().glob("[!.]*")}
        save_plan(page, image(colour=colour), extent_m=(x_m, 0, x_m + 2, 1))
        ask(page, "save", anchors(a=(x_m, 2)) | {"rooms": [room(colour)]})
    assert (len(earlier), backups()) == (12, earlier)
    last = ROOMS.read_bytes()
    assert ask(page, "save", {"rooms": []})[1]["summary"] == "Removed rooms.csv."
    assert last in backups()


def test_heights_and_the_users_columns_survive(page):
    ANCHORS.write_text(
        "Socket;Anchor;X (m);y_m;z_m;uncertainty_m\n007;a;1,5;2;2,4;0,3\n'=B2;b;3;4;1;0,2\n"
    )
    assert ask(page, "setting")[1]["anchors"][0] == {"name": "a", "at_m": [1.5, 2, 2.4]}
    assert ask(page, "save", anchors(a=(5, 6, 2.4), b=(3, 4, 1), **{"=c": (0, 0, 1)}))[0] == 200
    assert ANCHORS.read_text().splitlines() == [
        "anchor,x_m,y_m,z_m,Socket,uncertainty_m",
        "a,5.0,6.0,2.4,007,",
        'b,3.0,4.0,1.0,\'=B2,"0,2"',
        "'=c,0.0,0.0,1.0,,",
    ]
    assert [*read_anchors(ANCHORS)] == ["a", "b", "=c"]


def test_a_room_with_no_floor_height_is_on_the_ground(page):
    ask(page, "save", {"rooms": [room("=hall"), room("=hall", floor_m=3)]})
    assert [(r.name, r.floor_m) for r in read_rooms(ROOMS)] == [("=hall", 0), ("=hall", 3)]


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        (anchors(a=(0, 0, 2), b=(1, 1)), "b has no height"),
        (anchors(a=(0, 0), A=(1, 1)), "A is listed twice"),
        (anchors(**{" ": (0, 0)}), "the anchor has no name"),
        (anchors(a=(0, float("nan"))), "anchors.0.at_m.1"),
        ({"rooms": [room(" ")]}, "Room 1: the room has no name"),
        ({"rooms": [room(), room("hall ")]}, "Two rooms on one storey are named hall"),
        ({"rooms": [room(corners_m=[(0, 0), (1, 1), (1, 0), (0, 2)])]}, "hall has walls that"),
        ({"plan": {"id": "gone", "extent_m": (0, 0, 2, 1)}}, "ftmkit no longer holds"),
    ],
)
def test_one_mistake_saves_nothing(page, edits, message):
    status, text = ask(page, "save", anchors(a=(1, 2)) | {"rooms": [room()]} | edits)
    assert (status, text[: len(message)], files()) == (400, message, [])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("anchors.csv", SURVEY, "is a table, and would be lost"),
        ("rooms.csv", "anchor,x_m,y_m\na,1,2\n", "is an anchors file, and would be lost"),
        ("rooms.csv", "item,price\nmilk,2\n", "no header"),
        ("plan.png", "my notes", "no image"),
        ("plan.png.extent.json", '{"format": "ftmkit-model"}', "not a floor plan's extent"),
        ("plan.png.extent.json", '{"format": "ftmkit-plan", "version": 2}', "newer ftmkit"),
    ],
)
def test_a_file_of_another_kind_is_never_overwritten(page, name, content, message):
    plan = ask(page, "plan", image())[1] | {"extent_m": (0, 0, 2, 1)}
    Path(name).write_text(content)
    status, text = ask(page, "save", anchors(a=(1, 2)) | {"rooms": [room()], "plan": plan})
    assert (status, files(), Path(name).read_text()) == (400, [name], content)
    assert message in text
    if name.endswith(".json"):
        Path("plan.png").write_bytes(image())
    with pytest.raises(UserError, match=message):
        serving()


def test_a_file_that_is_being_written_holds_up_the_others(page):
    with outputs.claim(ROOMS, "another", []):
        assert ask(page, "save", anchors(a=(1, 2)) | {"rooms": [room()]})[0] == 400
    assert files() == []


@pytest.mark.parametrize(
    ("given", "content", "name", "saved", "kind"),
    [
        (None, image("jpeg"), "a.jpeg", "plan.jpg", "JPEG"),
        (None, SVG, "a.SVG", "plan.svg", None),
        ("my flat.png", image("jpeg"), "a.jpeg", "my flat.png", "PNG"),
        ("flat.jpg", image("bmp"), "a.bmp", "flat.jpg", "JPEG"),
    ],
    ids=["photo", "drawing", "to PNG", "to JPEG"],
)
def test_a_plan_is_saved_in_the_format_of_its_name(given, content, name, saved, kind):
    ANCHORS.write_text("anchor,x_m,y_m\na,1,2\n")
    with serving(given) as page:
        command = save_plan(page, content, name)[1]["command"]
        assert ask(page, "setting")[1]["plan"]["extent_m"] == [-1, 0, 7, 4]
    assert command.endswith(f"'{saved}'" if " " in saved else saved)
    if kind:
        with Image.open(saved) as opened:
            assert opened.format == kind


def test_scaling_leaves_the_users_image_alone():
    Path("flat.jpg").write_bytes(original := image("jpeg"))
    with serving("flat.jpg") as page:
        plan = ask(page, "setting")[1]["plan"]
        assert (plan["aspect"], plan["extent_m"]) == (2, None)
        assert ask(page, "save", {"plan": plan | {"extent_m": (0, 0, -2, 1)}})[0] == 400
        assert ask(page, "save", {"plan": plan | {"extent_m": (0, 0, 2, 1)}})[0] == 200
    assert Path("flat.jpg").read_bytes() == original
    assert files() == ["flat.jpg", "flat.jpg.extent.json"]


def test_a_bad_upload_is_refused_under_its_own_name():
    with serving("flat.png") as page:
        assert "my.pdf is a PDF" in ask(page, "plan?name=my.pdf", b"%PDF")[1]
        assert "my.svg is no usable SVG" in ask(page, "plan?name=my.svg", b"<svg")[1]
        assert "with the floor plan flat.svg" in ask(page, "plan?name=my.svg", SVG)[1]
        assert "50 MB" in ask(page, "plan", b"", **{"Content-Length": "50000001"})[1]
        assert ask(page, "save", b"{")[0] == 400
    with pytest.raises(UserError, match=r"\.png, \.jpg or \.svg"):
        serving("flat.pdf")


def test_the_data_name_the_anchors_that_the_file_lacks():
    ANCHORS.write_text("anchor,x_m,y_m\nDoor,1,2\n")
    rows = [
        {"anchor": "aa:00:00:00:00:01", "anchor_name": "door"},
        {"anchor": "aa:00:00:00:00:02"},
        {"anchor": "aa:00:00:00:00:02", "anchor_name": "desk", "from_anchor": "shelf"},
    ]
    with serving(rows=rows) as page:
        listed = [(each["name"], each["at_m"]) for each in ask(page, "setting")[1]["anchors"]]
        assert listed == [("Door", [1, 2]), ("desk", None), ("shelf", None)]
        assert ask(page, "survey", {})[0] == 400


def test_an_anchor_in_degrees_moves_in_metres(page):
    ANCHORS.write_text("anchor,latitude,longitude\na,50.0,8.0\nb,50.0001,8.0\n")
    ask(page, "save", anchors(a=(0, 0), b=(1, 11)))
    assert read_anchors(ANCHORS) == {"a": (0, 0), "b": (1, 11)}
    assert ANCHORS.read_text().splitlines()[1:] == ["a,0.0,0.0,50.0,8.0", "b,1.0,11.0,,"]


@pytest.mark.parametrize("network", ["home", None], ids=["one network", "a name each"])
def test_a_self_survey_keeps_anchors_apart_and_names_them_as_listed(network):
    places = {f"7c:df:a1:00:00:0{n}": at for n, at in enumerate(ROOM.values())}
    rows = scans_at(anywhere(40), places, noise_m=0.3)
    recording = Recording([row | {"anchor_name": network or row["anchor"][-2:]} for row in rows])
    names = [*places] if network else ["00", "01", "02", "03"]
    assert recording.names_beyond([]) == names
    for listed, expected in ([], names), ([*places], [*places]):
        assert [each["name"] for each in recording.survey(listed)["anchors"]] == expected
