import json
from dataclasses import replace

import pytest

from emulator import MICROPYTHON_SOURCE
from ftmkit import boards
from ftmkit.device import verification
from ftmkit.errors import UserError
from sk2mpy import Built


@pytest.fixture
def compile_(cli, models, tmp_path):
    def run(*options, model="linear", **environment):
        models[model].save(tmp_path / "model.json")
        result = cli(
            "compile", "model.json", "-o", "dir", *options, **{"MPY_DIR": ""} | environment
        )
        return json.loads(result.stdout) if "--json" in options else result.stdout

    return run


@pytest.mark.parametrize("board", boards.all_boards(), ids=lambda board: board.name)
def test_it_writes_viper_for_each_board_and_says_what_was_run(compile_, board, tmp_path):
    report = compile_("--board", board.name)
    content = (tmp_path / "dir" / "model.mpy").read_bytes()
    assert content[2] >> 2 == {"s": 10, "c": 11}[board.name[5]]
    assert f"It takes {len(content):,} bytes of flash" in report
    assert "equals the host bit for bit" in report
    assert f"the {board.arch} code itself was not run" in report
    assert "For the distance, call OwnEst" in report
    assert "model.predict() gives only the bare correction" in report


@pytest.mark.parametrize("target", ["python", "m2cgen"])
@pytest.mark.parametrize("model", ["linear", "tree"])
def test_the_python_targets_are_run_as_they_are(compile_, target, model):
    figures = compile_("--target", target, "--json", model=model)
    assert (figures["file"], figures["code_bytes"], figures["ran"]) == ("dir/model.py", 0, True)
    assert figures["deviation_m"]["largest"] < (1e-9 if target == "m2cgen" else 0.003)


def test_it_says_so_where_it_could_not_run_the_module(compile_):
    assert "Not run in MicroPython: FTMKIT_MICROPYTHON is none" in compile_(
        FTMKIT_MICROPYTHON="none"
    )
    figures = compile_("--target", "c", "--json")
    assert (figures["file"], figures["ran"]) == ("dir/model.c", False)
    assert figures["own_est"] == ["dir/own_est.h", "dir/own_est.c"]


@pytest.mark.targets
def test_it_builds_and_runs_a_native_c_module(compile_):
    options = "--target", "c", "--board", "esp32c3", "--json"
    figures = compile_(*options, model="mlp", MPY_DIR=str(MICROPYTHON_SOURCE))
    assert (figures["file"], figures["ran"]) == ("dir/model.mpy", True)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("return total", "return 4096 + total", "answers otherwise"),
        ("return total", "[0]; return total", "MemoryError"),
    ],
)
def test_a_wrong_module_is_caught(old, new, said, models, monkeypatch):
    built, files = replace(models["mlp"].built(), target="python"), Built.files

    def spoilt(self, name):
        return {k: v.replace(old.encode(), new.encode()) for k, v in files(self, name).items()}

    monkeypatch.setattr(Built, "files", spoilt)
    with pytest.raises(UserError, match=said):
        verification.try_out(built, models["mlp"].typical_inputs())
