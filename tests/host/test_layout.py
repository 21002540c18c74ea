"""What keeps the host easy to extend. pyproject.toml has the rules for imports."""

import ast
import json
import re
import subprocess
import sys

import pytest

from ftmkit.cli.outputs import rendered
from support import ROOT

HOST = ROOT / "host/ftmkit"
SOURCE = """
from dataclasses import dataclass
from typing import Annotated

from ftmkit.live.job import Help, Source


@dataclass
class Steady(Source):
    steady: Annotated[float | None, Help("Always this distance.", "METRES")] = None

    def open(self, job):
        for name in "abc":
            yield {"tag": "t", "scan": 0, "anchor": name, "dist_est_m": self.steady}
"""
SINK = """
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated

from ftmkit.live.job import Help, Output
from ftmkit.live.loop import Sink


@dataclass
class Bell(Output):
    bell: Annotated[bool, Help("Ring for each session.")] = False

    def open(self, job):
        return nullcontext(Sink(lambda session: print("1")) if self.bell else Sink())
"""
WITH_MORE_FILES = """
from ftmkit.live import sinks, sources
sources.__path__.append("sources"), sinks.__path__.append("sinks")
from ftmkit.cli import main
main()
"""


def nodes_in(paths, kind):
    trees = ((path, ast.parse(path.read_text(encoding="utf-8"))) for path in paths)
    return [(path.name, n) for path, tree in trees for n in ast.walk(tree) if isinstance(n, kind)]


@pytest.mark.parametrize(
    ("command", "last"),
    [("monitor", {"dist_est_m": 5}), ("locate live --anchors a.csv", {"anchors": 3})],
)
def test_a_new_source_and_a_new_sink_are_one_file_each(tmp_path, command, last):
    files = {"sources/steady.py": SOURCE, "sinks/bell.py": SINK}
    for name, text in (files | {"a.csv": "anchor,x_m,y_m\na,0,0\nb,8,0\nc,0,6\n"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    arguments = [sys.executable, "-c", WITH_MORE_FILES, *command.split(), "--steady=5", "--bell"]
    printed = subprocess.check_output([*arguments, "--json"], cwd=tmp_path).splitlines()
    assert printed.count(b"1") == 3
    assert last.items() <= json.loads([line for line in printed if line != b"1"][-1]).items()


def test_no_function_of_the_command_line_is_over_40_lines():
    functions = nodes_in((HOST / "cli").rglob("*.py"), ast.FunctionDef)
    assert [(file, f.name) for file, f in functions if f.end_lineno - f.lineno >= 40] == []


def test_messages_below_the_command_line_name_arguments_that_it_has():
    below = [path for path in HOST.rglob("*.py") if not {"cli", "api"} & {*path.parts}]
    calls = [call for _, call in nodes_in(below, ast.Call)]
    said = [c for c in calls if re.fullmatch(r"UserError|log\.\w+", ast.unparse(c.func))]
    texts = [n.value for c in said for n in ast.walk(c) if isinstance(n, ast.Constant)]
    texts = [re.sub("`(ftmkit|make) [^`]*(`|$)", "", t) for t in texts if isinstance(t, str)]
    assert len(texts) > 300
    assert [text for text in texts if re.search("(^| )--[a-z]", text)] == []
    names = {name for text in texts for name in re.findall("`[a-z_]+`", text)}
    assert {name for name in names if rendered(name) == name} == {"`estimator`"}  # of Python only


def test_the_command_line_shows_options_for_arguments_and_leaves_other_text():
    said = rendered("`same_site`, `window_s`, `model`, `id` or `ftmkit train`")
    assert said == "--same-site, --window, --model-file, `id` or `ftmkit train`"
