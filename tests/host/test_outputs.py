"""No output, second writer, kill or full disk loses a session or a model."""

import json
import os
import random
import re
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from ftmkit.data.outputs import claim
from ftmkit.data.table import write_table
from ftmkit.errors import NoSessions, UserError
from ftmkit.ranging.model import load_model
from ftmkit.readers import read
from support.live import recorded


def sessions(run, count=3):
    return [{"run": run, "status": "ok", "dist_est_m": 2.5 + n} for n in range(count)]


def backups(folder):
    return sorted(folder.glob(".ftmkit-backups/[!.]*"))


def named_in(text, folder):
    return [folder / name for name in re.findall(r"is kept as (\S+)\.", text)]


def make(path, rows, command="import", inputs=()):
    with claim(path, command, inputs):
        write_table(rows, path)


def test_a_recording_stays_in_its_backup_whatever_follows(tmp_path, caplog):
    table, survey = tmp_path / "t.csv", sessions("survey")
    assert list(recorded(survey, table)) == survey
    for number in range(10):
        make(table, sessions(f"made{number}"))
    assert read(named_in(caplog.text, tmp_path)[:1]) == survey
    assert len(backups(tmp_path)) == 2
    assert read([tmp_path]) == sessions("made9")


def test_an_output_is_kept_for_good_once_it_is_edited_or_its_inputs_are_gone(tmp_path):
    table, log = tmp_path / "t.csv", tmp_path / "logs" / "a.log"
    log.parent.mkdir()
    log.touch()
    for run in ("first", "from the log"):
        make(table, sessions(run), inputs=[log.parent])
    log.unlink()
    make(table, sessions("made"))
    table.write_text(table.read_text().replace("made", "edited"))
    for number in range(4):
        make(table, sessions(f"later{number}"))
    runs = {row["run"] for row in read(backups(tmp_path))}
    assert runs == {"first", "from the log", "edited", "later2"}


@pytest.mark.parametrize("adds", [False, True])
def test_sessions_stay_though_their_inputs_name_is_used_again(tmp_path, adds):
    table, today, rows = tmp_path / "t.csv", tmp_path / "today.log", []
    for run in ("a", "b"):
        make(table, sessions(run))
    for day in range(1, 5):
        today.touch()
        os.utime(today, (day, day))
        rows = [*rows * adds, {"dist_est_m": 10 * day}]
        make(table, rows, inputs=[table] * adds + [today])
    today.touch()
    for number in range(3):
        make(table, sessions(f"later{number}"))
    assert {row["dist_est_m"] for row in read(backups(tmp_path))} >= {10, 20, 30, 40}


def test_estimates_that_are_replaced_in_place_again_and_again_add_no_backups(tmp_path):
    table = tmp_path / "t.csv"
    for run in ("a", "b"):
        make(table, sessions(run))
    rows = sessions("b") + list(recorded(sessions("survey"), table))
    for number in range(8):
        make(table, [row | {"own_est_m": number} for row in rows], "predict", [table])
    assert len(backups(tmp_path)) == 3


def test_a_script_whose_data_grow_adds_no_backups(tmp_path):
    table, log = tmp_path / "t.csv", tmp_path / "a.log"
    for day in range(1, 9):
        log.touch()
        os.utime(log, (day, day))
        make(table, sessions(f"day{day}", day), inputs=[log])
    assert len(backups(tmp_path)) == 2


def test_an_output_that_loses_nothing_leaves_no_other_file(tmp_path):
    table, rows = tmp_path / "t.csv", sessions("a")
    for each in (rows, rows, [row | {"true_m": 2} for row in rows + sessions("b")]):
        make(table, each, inputs=[table])
    assert list(tmp_path.iterdir()) == [table]


def test_a_table_that_grew_in_place_cannot_be_made_again(tmp_path):
    table = tmp_path / "t.csv"
    for run in ("a", "b"):
        make(table, sessions(run))
    rows = sessions("b") + list(recorded(sessions("survey"), table))
    make(table, [row | {"true_m": 2} for row in rows], "predict", [table])
    for number in range(3):
        make(table, sessions(f"later{number}"), "predict")
    assert "survey" in {row["run"] for row in read(backups(tmp_path))}


@pytest.mark.parametrize(
    "text",
    [
        "Yard, in May\ndist_est_m\n3.5\n",
        "dist_est_m,own_est_m\n3.5,3.21\n",
        "dist_est_m,a\n3.5,\nrain\n",
    ],
)
@pytest.mark.slow
def test_what_predict_replaces_in_place_is_kept(cli, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    [backup] = named_in(cli("predict", "t.csv", "-o", "t.csv").stderr, tmp_path)
    assert backup.read_text() == text


@pytest.mark.slow
def test_calibrate_keeps_the_trained_model_and_says_how_to_use_it(cli, tmp_path, models, survey):
    models["tree"].save(tmp_path / "model.json")
    write_table(survey[:12], tmp_path / "t.csv")
    said = cli("calibrate", "t.csv", "-o", "model.json").stderr
    assert "--model-file" in said
    for number, name in enumerate(("linear", "mlp", "linear")):
        with claim(tmp_path / "model.json", "calibrate", []):
            models[name].save(tmp_path / "model.json")
        assert len(backups(tmp_path)) == 2, number
    assert load_model(*named_in(said, tmp_path)).name == models["tree"].name


@pytest.mark.slow
def test_a_second_writer_is_refused_while_a_table_is_recorded(cli, tmp_path):
    recording = recorded(sessions("a"), tmp_path / "t.csv")
    next(recording)
    assert "another command is writing" in cli("predict", "t.csv", "-o", "t.csv", ok=False).stderr
    list(recording)
    assert read([tmp_path]) == sessions("a")
    assert [file.name for file in tmp_path.iterdir()] == ["t.csv"]


def test_what_a_killed_command_left_is_cleared_by_the_next_in_that_folder(tmp_path):
    for suffix in ("lock", "partial", "copy"):
        (tmp_path / f".other.csv.ftmkit-{suffix}").write_text("half")
    write_table(sessions("a"), tmp_path / "t.csv")
    assert [file.name for file in tmp_path.iterdir()] == ["t.csv"]


def test_a_full_disk_leaves_complete_rows_and_the_recording_resumes(tmp_path):
    table, said, limits = tmp_path / "t.csv", [], resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(UserError, match=r"Cannot write .*t\.csv"):
            said.extend(recorded(sessions("a", 100), table))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(said) > 5
    said += recorded(sessions("b"), table)
    assert (read([table]), backups(tmp_path)) == (said, [])


def test_a_recording_resumes_over_a_row_that_is_cut_anywhere(tmp_path):
    table, rows = tmp_path / "t.csv", [*sessions("a"), *sessions("Küche, hinten", 1)]
    list(recorded(rows, table))
    whole = table.read_bytes()
    for size in range(whole.index(b'"K') + 1, len(whole) - 2, 3):
        table.write_bytes(whole[:size])
        list(recorded(sessions("b"), table))
        assert read([table]) == sessions("a") + sessions("b")


COMMANDS = [
    "monitor --replay {data} --json -o {out}",
    "monitor --replay {data} --json -o {out}",
    "collect --simulate --yes --distance 3 --sessions 5 --run {run} -o {out}",
    "import {data} -o {out}",
    "import {out} {data} -o {out}",
    "import {other} -o {out}",
    "predict {out} -o {out}",
    "predict {data} -o {out}",
]


def run_until(folder, command, moment):
    """What it printed. It is killed so long after it has taken its lock, or as it writes."""
    process = subprocess.Popen(
        [sys.executable, "-m", "ftmkit", *command.split()],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if moment is not None:
        sign = "*.ftmkit-lock" if moment else "*.ftmkit-partial"
        while process.poll() is None and not any(folder.glob(sign)):
            time.sleep(0.001)
        time.sleep(moment)
        process.kill()
    said = process.communicate(timeout=60)[0]
    assert "Traceback" not in said
    return said


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_every_recorded_session_outlives_random_pairs_of_commands(tmp_path, micropython, seed):
    """The rows that a monitor replays are in no other input, so only their recording has them."""
    dice, folder, reported = random.Random(seed), tmp_path / "work", set()
    folder.mkdir()
    for pair in range(12):
        out, other = dice.choice([("a.csv", "b.csv")] * 3 + [("b.csv", "a.csv")])
        commands, moments = [], dice.choices([None, None, 0, 0.01, 0.2, 0.5], k=2)
        for run in (f"r{pair}a", f"r{pair}b"):
            write_table(sessions(run, 150), data := tmp_path / f"{run}.csv")
            commands.append(dice.choice(COMMANDS).format(data=data, run=run, out=out, other=other))
        with ThreadPoolExecutor(dice.choice([1, 2])) as pool:
            printed = list(pool.map(run_until, [folder] * 2, commands, moments))
        for command, said in zip(commands, printed, strict=True):
            rows = map(json.loads, re.findall(r"(?m)^\{.*\}$", said))
            reported |= {(row["run"], row["dist_est_m"]) for row in rows}
            reported |= {(command.split()[-3], int(n)) for n in re.findall(r"(\d+)/5 good", said)}
        found = set()
        for table in [*folder.glob("[ab].csv"), *backups(folder)]:
            with suppress(NoSessions):
                good = [row for row in read([table]) if "own_est_m" in row]
                found |= {(row["run"], row["dist_est_m"]) for row in good}
                runs = [row["run"] for row in good]
                found |= {(run, n) for run in set(runs) for n in range(runs.count(run) + 1)}
        assert {each for each in reported if each[1]} <= found, commands
    assert len(reported) > 100
    write_table([], folder / "last.csv", ["run"])
    assert not any(folder.glob("*.ftmkit-[lpc]*"))
