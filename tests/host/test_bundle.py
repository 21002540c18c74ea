"""Preparing the firmware for a board, and what `flash` may be asked for."""

import pytest

from ftmkit.device import bundle
from ftmkit.errors import UserError
from ftmkit.flashing.flash import Request

SOURCE = """from .native import (
    const,
)
TYPE_CHECKING = False
if TYPE_CHECKING:  # f.MISSING
    pass

@micropython.viper
def g():
    return "\N{MICRO SIGN} f.MISSING", f.RTT_BITS + f.FULL_TRUST, f.Features, self.f.MISSING
"""


def test_only_code_is_edited_and_no_line_moves(tmp_path):
    (file := tmp_path / "module.py").write_text(SOURCE, encoding="utf-8")
    assert bundle._for_a_board(file, viper=False).splitlines() == [
        *["", "", "", "", "if False:  # f.MISSING", "    pass", "", "", "def g():"],
        '    return "\N{MICRO SIGN} f.MISSING", 24 + 32, f.Features, self.f.MISSING',
    ]
    assert bundle._for_a_board(file).splitlines()[7] == "@micropython.viper"


def test_the_compiled_firmware_is_cached_until_it_is_damaged_or_edited(tmp_path, monkeypatch):
    compiled = []
    (tmp_path / "kernels.py").write_text("")
    monkeypatch.setenv("FTMKIT_CACHE", str(tmp_path))
    monkeypatch.setattr(bundle, "_FIRMWARE", tmp_path)
    monkeypatch.setattr(bundle, "_sources", lambda: {"module": ""})
    monkeypatch.setattr(bundle, "cross_compile", lambda *_: compiled.append(1) or b"bytecode")

    def compilations():
        assert bundle.firmware_files.__wrapped__(None) == {"module.mpy": b"bytecode"}
        return len(compiled)

    assert (compilations(), compilations()) == (1, 1)
    [cached] = (tmp_path / "firmware").iterdir()
    for damaged in (cached.read_bytes().replace(b"bytecode", b"bytecodX"), b"PK"):
        before = compilations()
        cached.write_bytes(damaged)
        assert compilations() == before + 1
    (tmp_path / "kernels.py").write_text("edited = True")
    assert compilations() == 4
    monkeypatch.setenv("FTMKIT_CACHE", str(cached))  # no folder can be made there
    assert compilations() == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "any", "builtin": True}, "only one of `model` and `builtin`"),
        ({"new_image": True, "stock": True}, "only one of `new_image` and `stock`"),
        ({"site": "any", "no_site": True}, "only one of `site`, `anchors` and `no_site`"),
        ({"same_site": True}, "`same_site` needs the model"),
        ({"changes": {"frame": None}}, "Did you mean frames"),
        ({"changes": {"frames": 12}}, "frames must be 8, 16, 24, 32 or 64, not 12"),
    ],
)
def test_a_request_that_cannot_be_met(arguments, message):
    with pytest.raises(UserError, match=message):
        Request(**arguments)


def test_at_the_same_site_the_model_records_no_anchors(models):
    model = models["linear"].changed(anchors=["door"])
    assert Request(model=model, same_site=True).model.anchors == []
