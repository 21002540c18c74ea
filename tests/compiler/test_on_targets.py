"""Every integer target on x64, and on 32-bit Xtensa and RISC-V under QEMU."""

import ctypes
import json
import subprocess
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import sk2mpy
from emulator import ARCHS, MICROPYTHON_SOURCE, Chip
from sk2mpy.budget import native_bytes
from support import run_micropython
from support.estimators import KINDS, X, Y, compiled, fitted, random_program, single
from support.modules import assert_equals_the_host, cases_of

pytestmark = pytest.mark.targets

chip_of = cache(Chip)
random_program = cache(random_program)
MODELS = [*KINDS, *range(100, 132)]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


def model_of(key):
    return (compiled if key in KINDS else random_program)(key)[1:]


@pytest.fixture(autouse=True)
def toolchain(monkeypatch, request):
    monkeypatch.setenv("MPY_DIR", str(MICROPYTHON_SOURCE))
    if (
        arch := getattr(request.node, "callspec", None) and request.node.callspec.params.get("arch")
    ) in ARCHS:
        monkeypatch.setenv("CROSS", chip_of(arch).cross)


@pytest.mark.parametrize("arch", [*ARCHS, "x64"])
@pytest.mark.parametrize("key", MODELS)
def test_each_target_equals_the_host_bit_for_bit(key, arch, micropython, tmp_path):
    samples, program = model_of(key)
    run = chip_of(arch).run if arch in ARCHS else partial(run_micropython, micropython)
    for target in ("viper", "python", "c"):
        file = sk2mpy.Built(program, target, arch).write(tmp_path / target)
        assert file.suffix == (".py" if target == "python" else ".mpy")
        assert_equals_the_host(program, samples, file.parent, run, any_word=target != "python")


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
def test_user_c_modules_equal_the_host(arch, tmp_path, monkeypatch):
    monkeypatch.delenv("MPY_DIR")
    names = ["a'\n#error ${name}", 'µ"*/??/\\']
    frame = pd.DataFrame(X, columns=names)
    models = {"named": (X, sk2mpy.compile(Ridge().fit(frame, Y), frame).program)}
    models |= {kind: model_of(kind) for kind in ("tree", "forest", "tanh")}
    for name, (_, program) in models.items():
        sk2mpy.Built(program, "c", arch).write(tmp_path / "modules", name)
    chip = Chip(arch, tmp_path / "modules")
    for name, (samples, program) in models.items():

        def run(folder, script, name=name):
            return chip.run(folder, script.replace(", model\n", f", {name} as model\n"))

        assert_equals_the_host(program, samples, tmp_path, run)


@pytest.mark.parametrize("key", MODELS)
def test_plain_c_is_strict_c99_and_has_no_undefined_behaviour(key, tmp_path, monkeypatch):
    monkeypatch.delenv("MPY_DIR")
    samples, program = model_of(key)
    file = sk2mpy.Built(program, "c").write(tmp_path)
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
        np.testing.assert_array_equal(ours, program.run(floats))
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
