"""Every integer target on x64, and on 32-bit Xtensa, RISC-V and ARM under QEMU."""

import ctypes
import json
import subprocess
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import sk2mpy
from emulator import ARCHS, ARM_ARCHS, MICROPYTHON_SOURCE, Chip
from sk2mpy.budget import native_bytes
from sk2mpy.stages import trees_of
from support import run_micropython
from support.estimators import (
    KINDS,
    X,
    Y,
    compiled,
    fitted,
    random_pipeline,
    random_program,
    single,
)
from support.modules import assert_equals_the_host, cases_of

pytestmark = pytest.mark.targets

chip_of = cache(Chip)
random_program, random_pipeline = cache(random_program), cache(random_pipeline)
PROGRAMS, PIPELINES = range(100, 132), range(200, 214)
MODELS = [*KINDS, *PROGRAMS, *PIPELINES]


def archs_of(number, key):
    """The two ARM cores take turns. Each of the many random regressors has one architecture."""
    archs = [*ARCHS, ARM_ARCHS[number % 2], "x64"]
    return [archs[number // 8 % 4]] if key in PROGRAMS else archs


RUNS = [(key, arch) for number, key in enumerate(MODELS) for arch in archs_of(number, key)]
AMPLE = 100_000  # spare bytes, with which trees take their fastest form
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


def model_of(key):
    make = compiled if key in KINDS else random_program if key in PROGRAMS else random_pipeline
    return make(key)[1:]


def spares(program):
    return [0] + [AMPLE] * any(map(trees_of, program.stages))


@pytest.fixture(autouse=True)
def toolchain(monkeypatch, request):
    monkeypatch.setenv("MPY_DIR", str(MICROPYTHON_SOURCE))
    if (
        arch := getattr(request.node, "callspec", None) and request.node.callspec.params.get("arch")
    ) in ARCHS + ARM_ARCHS:
        monkeypatch.setenv("CROSS", chip_of(arch).cross)


@pytest.mark.parametrize(("key", "arch"), RUNS)
def test_each_target_equals_the_host_bit_for_bit(key, arch, micropython, tmp_path):
    samples, program = model_of(key)
    run = partial(run_micropython, micropython) if arch == "x64" else chip_of(arch).run
    # The walk of a tree's smallest form is part of its fastest, so one architecture tests that.
    for target, spare in product(["viper", "python", "c"], spares(program)):
        if spare or arch == "xtensawin" or spares(program) == [0]:
            file = sk2mpy.Built(program, target, arch, spare_bytes=spare).write(tmp_path / target)
            assert file.suffix == (".py" if target == "python" else ".mpy")
            assert_equals_the_host(program, samples, file.parent, run, target != "python")


@pytest.mark.parametrize("arch", ["armv7m", "armv7emsp"])
@pytest.mark.parametrize("kind", ["tree", "softmax"])
def test_a_cortex_m4_that_passes_floats_in_its_fpu_runs_both_kinds_of_module(kind, arch, tmp_path):
    samples, program = model_of(kind)
    for target in ("viper", "c"):
        sk2mpy.Built(program, target, arch, spare_bytes=5000).write(tmp_path)
        assert_equals_the_host(program, samples, tmp_path, chip_of("armv7emsp").run)


@pytest.mark.parametrize("arch", ARCHS[:1])
@pytest.mark.parametrize("target", ["viper", "c"])
@pytest.mark.parametrize("kind", ["tree", "votes"])
def test_a_tree_or_a_classifier_allocates_nothing_and_names_a_wrong_type(
    kind, target, arch, tmp_path
):
    samples, program = model_of(kind)
    sk2mpy.Built(program, target, arch, spare_bytes=AMPLE).write(tmp_path)
    script = f"""
import micropython, model
row = {samples[0].tolist()}
a, b, c = (row + [0])[:3]
micropython.heap_lock()
answer = model.predict({", ".join("abc"[: samples.shape[1]])})
micropython.heap_unlock()
print(answer)
for wrong in None, "1", [1.0]:
    try:
        model.predict(wrong, *row[1:])
    except TypeError:
        print("refused")
"""
    answer, *rest = chip_of(arch).run(tmp_path, script).split()
    assert (float(answer), rest) == (
        pytest.approx(program.predict(samples[:1])[0]),
        ["refused"] * 3,
    )


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("target", ["viper", "python", "c"])
@pytest.mark.parametrize("kind", ["linear of 64", "tree", "deep", "grid"])
def test_the_footprint_is_what_an_import_takes(kind, target, arch, tmp_path):
    built = sk2mpy.Built(compiled(kind)[2], target, arch)
    file = built.write(tmp_path)
    heap_bytes, code_bytes = chip_of(arch).import_cost(tmp_path, "model")
    footprint = built.footprint
    assert (footprint.flash_bytes, footprint.code_bytes) == (file.stat().st_size, code_bytes)
    most = (1.5 if target == "python" else 1.3) * heap_bytes + 1000 + 32 * len(built.program.inputs)
    assert heap_bytes <= footprint.heap_bytes <= most
    if target != "python":
        assert footprint.ram_bytes <= native_bytes(built.program)


@pytest.mark.parametrize("arch", ARCHS[:1])
@pytest.mark.parametrize("target", ["viper", "python", "c"])
def test_a_tree_that_spends_its_budget_on_speed_keeps_to_it(target, arch, tmp_path):
    tree = DecisionTreeRegressor(max_leaf_nodes=150).fit(X, Y)
    budget = 60_000 if target == "python" else 16_000
    built = sk2mpy.compile(tree, X, target, arch, budget=budget)
    built.write(tmp_path)
    assert b"_LEAVES" in b"".join(built.files().values())
    heap_bytes, code_bytes = chip_of(arch).import_cost(tmp_path, "model")
    assert heap_bytes + code_bytes <= built.footprint.ram_bytes <= budget


@pytest.mark.parametrize("arch", ARCHS[:1])
def test_user_c_modules_equal_the_host(arch, tmp_path, monkeypatch):
    monkeypatch.delenv("MPY_DIR")
    names = ["a'\n#error ${name}", 'µ"*/??/\\']
    frame = pd.DataFrame(X, columns=names)
    models = {"named": (X, sk2mpy.compile(Ridge().fit(frame, Y), frame).program)}
    models |= {kind: model_of(kind) for kind in ("tree", "forest", "tanh", "margin", "softmax")}
    models |= {"words": model_of("class tree"), "votes": model_of("votes")}
    for name, (_, program) in models.items():
        sk2mpy.Built(program, "c", arch, spare_bytes=AMPLE).write(tmp_path / "modules", name)
    chip = Chip(arch, tmp_path / "modules")
    for name, (samples, program) in models.items():

        def run(folder, script, name=name):
            return chip.run(folder, script.replace(", model\n", f", {name} as model\n"))

        assert_equals_the_host(program, samples, tmp_path, run)


@pytest.mark.parametrize("key", MODELS)
def test_plain_c_is_strict_c99_and_has_no_undefined_behaviour(key, tmp_path, monkeypatch):
    monkeypatch.delenv("MPY_DIR")
    samples, program = model_of(key)
    file = sk2mpy.Built(program, "c", spare_bytes=AMPLE * (key not in PROGRAMS)).write(tmp_path)
    traps = ["-fsanitize=undefined,bounds", "-fsanitize-undefined-trap-on-error"]
    subprocess.run(
        ["gcc", *STRICT, *traps, "-shared", "-fPIC", file, "-o", "m.so"], cwd=tmp_path, check=True
    )
    needs = subprocess.run(
        ["nm", "-u", "m.so"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert " U " not in needs  # so it allocates nothing
    library, (rows, codes) = ctypes.CDLL(tmp_path / "m.so"), cases_of(program, samples)
    floats, codes, head = rows.astype(float), codes.astype(np.int32), program.classifier

    def answers(function, rows, count):
        out = np.empty((len(rows), count), rows.dtype)
        for row, answer in zip(rows, out, strict=True):
            function(row.ctypes, answer.ctypes)
        return out

    if head:
        labels = [[*head.labels, None][library.model_predict(row.ctypes)] for row in rows]
        assert labels == program.predict(floats).tolist()
        whole = [library.model_predict_int(row.ctypes) for row in codes]
        texts = (ctypes.c_char_p * len(head.labels)).in_dll(library, "model_classes")
        assert [text.decode() for text in texts] == [*map(str, head.labels)]
    else:
        ours = answers(library.model_predict, rows, program.answers)
        exact = program.run(floats)  # only a square has more digits than a float holds
        np.testing.assert_array_equal(ours, exact.astype(np.float32) if program.rooted else exact)
        whole = answers(library.model_predict_int, codes, program.answers).ravel().tolist()
    assert whole == program.predict_int(codes).ravel().tolist()
    if program.has_probabilities:
        shares = answers(library.model_predict_proba, rows, len(head.labels))
        np.testing.assert_array_equal(shares, program.predict_proba(floats))


@pytest.mark.parametrize("arch", ARCHS[:1])
def test_m2cgens_tree_takes_the_right_leaves_in_single_precision(arch, tmp_path):
    x = X.round()
    pipeline = fitted(DecisionTreeRegressor(min_samples_leaf=4), x, Y)
    sk2mpy.compile(pipeline, x, "m2cgen").write(tmp_path)
    rows = single(x[:1000] + np.random.default_rng(0).choice([0, 0.5, 1], (1000, 2)))
    script = f"import json, model; print(json.dumps([model.predict(*r) for r in {rows.tolist()}]))"
    answers = json.loads(chip_of(arch).run(tmp_path, script))
    assert answers == pytest.approx(pipeline.predict(rows), rel=1e-5)


@pytest.mark.parametrize("arch", ARCHS[:1])
def test_a_missing_compiler_is_named(arch, monkeypatch):
    monkeypatch.delenv("CROSS")
    with pytest.raises(sk2mpy.CompileError, match=r"(?s)CROSS can give.*xtensa-esp32s2-elf-gcc"):
        sk2mpy.Built(compiled("linear")[2], "c", arch).files()
