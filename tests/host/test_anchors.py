"""The anchors file."""

import pytest

from ftmkit.anchors import read_anchors, read_positions
from ftmkit.data.identity import anchor_key
from ftmkit.errors import UserError

ANCHORS = {"007": (0, 1.5), "=Küche": (-3.25, 8)}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "anchors.csv").write_bytes(text.encode(encoding))
        return tmp_path / "anchors.csv"

    return save


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("anchor,x_m,y_m\n007,0,1.5\n=Küche,-3.25,8", "utf-8"),
        (
            "Our hall;;\r\n\r\nAnchor;X (m);Y_M\r\n007;0;1,5\r\n;;\r\n'=Küche;-3,25;8\r\n",
            "utf-8-sig",
        ),
        ("y_m\tnote\tx_m\tanchor\n1.5\ta, b\t0\t007\n8\t\t\N{MINUS SIGN}3.25\t=Küche\n", "utf-16"),
        ('anchor, x_m, y_m, z_m\r"007", 0, 1.5,\r=Küche, -3.25, 8\rTotal,-3.25,9.5\r', "utf-8"),
    ],
)
def test_a_spreadsheets_file_gives_the_same_anchors(text, encoding, saved):
    assert read_anchors(saved(text, encoding)) == ANCHORS


def test_heights_and_a_table_of_points(saved):
    assert read_anchors(saved("anchor,x_m,y_m,z_m\na,1,2,0\n")) == {"a": (1, 2, 0)}
    assert read_positions(saved("x_m;y_m\n1,5;2\n0;0\n")) == [(1.5, 2), (0, 0)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no header with the columns anchor, x_m, y_m"),
        ("anchor,x_cm,y_cm\na,1,2\n", "no header"),
        ("anchor,x_m,y_m\n", "no line below"),
        ("anchor,x_m,y_m,height\na,1,2,3\n", "name the column height z_m"),
        ("anchor,x_m,y_m,X_M\na,1,2,3\n", "two columns named x_m"),
        ("anchor,x_m,y_m\na,1,5,2\n", "line 2: there are 4 cells"),
        ('anchor,x_m,y_m\na,"1,234",2\n', "decimals or for thousands"),
        ("anchor;x_m;y_m\na;1.234;2,5\n", "decimals or for thousands"),
        ("anchor,x_m,y_m,z_m\na,1,2,3\nb,1,2,\n", "line 3: z_m is empty"),
        ("title\nanchor,x_m,y_m\na,nan,2\n", "line 3: x_m is empty"),
        ("anchor,x_m,y_m\n,1,2\n", "has no name"),
        ("anchor,x_m,y_m\nDoor,1,2\ndoor,3,4\n", "door is listed twice"),
        ('anchor,x_m,y_m\n"a,1,2\n', "stray"),
        ("anchor,x_m,y_m\nKüche,1,2\n", "CSV UTF-8"),
    ],
)
def test_a_fault_is_named(text, said, saved):
    with pytest.raises(UserError, match=said):
        read_anchors(saved(text, "cp1252"))


def test_a_mac_has_several_spellings_and_a_name_keeps_its_dashes():
    assert anchor_key("AA-BB-CC-00-11-22") == "aa:bb:cc:00:11:22"
    assert anchor_key("Door-1") == "door-1"
