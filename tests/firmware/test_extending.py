"""What adding a feature, a setting or a serial field must not need or break."""

import json
import sys

import pytest

from ftmkit.data.skips import Skips
from ftmkit.flashing import settings as typed_settings
from ftmkit.ranging.model import load_model
from ftmkit.ranging.predict import estimates
from ftmkit.readers.firmware_log import Decoder
from ftmtag import features, settings
from ftmtag.lines import LineWriter
from ftmtag.model_adapter import Model
from support import ROOT, row_of

ROWS = [
    row_of([60_000 + 300 * i for i in range(32)], dist_est_m=9.5),
    {"dist_est_m": 9, "rssi_dbm": -60},
    {"dist_est_m": 90, "rssi_dbm": -50},
]


def append_feature(monkeypatch):
    before = features.NAMES
    for name, module in [*sys.modules.items()]:
        if name.startswith(("ftmtag", "ftmkit")) and vars(module).get("NAMES") is before:
            monkeypatch.setattr(module, "NAMES", (*before, "appended"))


def test_features_keep_the_indices_that_models_on_boards_hold():
    released = "rtt_raw_ns dist_est_cm rssi_cdbm rssi_range frame_count rtt_min_ps rtt_p10_ps"
    released += " rtt_p25_ps rtt_p50_ps rtt_spread_ps rtt_edge_ps"
    assert (features.FEATURE_VERSION, " ".join(features.NAMES[:11])) == (1, released)


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/stored/model-*")), ids=lambda f: f.stem)
def test_a_stored_model_keeps_its_name_and_answers_with_a_new_feature(file, monkeypatch):
    def behaviour():
        model = load_model(file)
        return model.name, model.meta, [*estimates(ROWS, model)]

    before = behaviour()
    append_feature(monkeypatch)
    assert behaviour() == before


@pytest.mark.parametrize("of_frames", [False, True])
def test_a_new_feature_may_come_from_the_frames_or_not(of_frames, monkeypatch):
    if of_frames:
        monkeypatch.setattr(features, "_OF_FRAMES", (*features._OF_FRAMES, len(features.NAMES)))
    append_feature(monkeypatch)
    assert features.need_frames(["rssi_range", "appended"]) == of_frames
    values = features.Features().update(features.Session())
    assert (values[-1] == features.MISSING) == of_frames


def test_a_firmware_refuses_a_model_with_a_feature_that_it_lacks():
    with pytest.raises(ValueError, match="made for other features"):
        Model(["appended"], {"feature_version": features.FEATURE_VERSION}, None)


@pytest.mark.parametrize(
    ("default", "text", "value"),
    [(False, "on", True), (3, "7", 7), (None, "0.5", 0.5), ("", "My-Room", "My-Room")],
)
def test_a_new_setting_needs_only_its_rule(default, text, value, monkeypatch):
    rule = default, lambda given: type(given) is type(value), "of its type"
    monkeypatch.setitem(settings.RULES, "new", rule)
    monkeypatch.setitem(settings.RULES_OF_ROLE["initiator"], "new", rule)
    chosen = typed_settings.changed({}, typed_settings.typed([f"new={text}"]))
    assert settings.with_defaults(settings.parse(json.dumps(chosen))[0])["new"] == value
    assert typed_settings.spelled(chosen, None).endswith(f" new={text}")


@pytest.mark.parametrize("kind", ["ftm", "hello", "note", "position"])
def test_a_new_serial_field_arrives_as_text_until_its_record_lists_it(kind, capsys):
    LineWriter().write(kind, [("protocol", 1), ("new", 7)])
    assert Decoder(Skips()).decode(capsys.readouterr().out)[1]["new"] == "7"
