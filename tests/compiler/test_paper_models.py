"""The paper's models at full size, on real ranges."""

from functools import partial

import numpy as np
import pytest

import paper_data
import sk2mpy
from emulator import ARCHS, MICROPYTHON_SOURCE, Chip
from paper_models import MODELS, fitted
from support import run_micropython
from support.modules import assert_equals_the_host

pytestmark = pytest.mark.targets

MOST_OFF_M = {"Tree": 0.001, "MLP": 0.02, "Boosting": 0.002}
MOST_BYTES = {"SVR": 8192, "GP": 8192, "Forest": 32_768}


@pytest.mark.parametrize("name", MODELS)
def test_it_is_as_good_on_other_places_and_the_same_on_each_chip(
    name, dataset, micropython, tmp_path, monkeypatch
):
    data = paper_data.real(dataset("rtt-feng-3rooms").parent)
    pipeline, budget = fitted(name, data)
    built = sk2mpy.compile(pipeline, data.train_x, budget=budget)
    full, ours = (each.predict(data.held_out_x) for each in (pipeline, built))
    assert np.abs(ours - data.held_out_y).mean() < 1.02 * np.abs(full - data.held_out_y).mean()
    assert np.abs(ours - full).max() < MOST_OFF_M.get(name, np.inf)
    assert built.footprint.ram_bytes <= MOST_BYTES.get(name, sk2mpy.DEFAULT_BUDGET)

    monkeypatch.setenv("MPY_DIR", str(MICROPYTHON_SOURCE))
    for arch, chip in [("x64", None), *((arch, Chip(arch)) for arch in ARCHS)]:
        monkeypatch.setenv("CROSS", chip.cross if chip else "")
        run = chip.run if chip else partial(run_micropython, micropython)
        for target in ("viper", "c", "python"):
            folder = (
                sk2mpy.Built(built.program, target, arch).write(tmp_path / arch / target).parent
            )
            assert_equals_the_host(built.program, data.held_out_x, folder, run, target != "python")
