"""What a filtered estimate of 64 frames costs on the emulated chips, in their worst order."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from emulator import ARCHS, Chip
from ftmkit import simulation
from ftmkit.device.bundle import write_bundle
from ftmkit.ranging.model import Model
from ftmkit.ranging.train import train

Order = list[int]

_RISING = [60_000 + 1000 * i for i in range(64)]
_ORDERS = [
    _RISING,
    _RISING[::-1],
    _RISING[:1] * 64,
    _RISING[::2] + _RISING[::-2],
    [0] * 14 + _RISING[14:],  # so many zeros still count as glitches
    [0] * 48 + _RISING[48:],
    [*range(1, 16)] + [100_000] * 49,
    *(random.Random(seed).sample(_RISING, 64) for seed in range(20)),
]
_CLIMBS, _NEIGHBOURS = 12, 40

_SCRIPT = """
import chip
from ftmtag import estimator, model_loading, range_filter, session

tag, held = estimator.Estimator(model_loading.load()), session.Session()
tag.at_site = not (tag.model and tag.model.transfer)
filtering = range_filter.RangeFilter(tag.features.kernels)
held.rtt_count = held.rssi_count = 64
held.rtt_raw_ns, held.dist_est_cm = 90, 1350
other_names = {i: i for i in range(512)}

def forget():  # between estimates, the firmware overwrites the cache of look-ups
    for name in other_names:
        other_names[name]

def measure(tag, held, mark):
    update, history = filtering.update, range_filter.new_history()
    for slot in range(8):  # the costliest: a full window, in which the tag walks away
        history[slot] = 8000 - 800 * slot
    forget()
    mark()
    mark()
    tag.update(held, "02:00:00:00:00:01")
    if tag.own_est_mm is not None:
        update(history, 100, tag)
    mark()
    if tag.model and tag.own_est_mm is not None:
        predict_int, inputs = tag.model.predict_int, tag.model.inputs
        forget()
        mark()
        predict_int(inputs)
    else:
        mark()
    mark()

for order in %r:
    for i in range(64):
        held.rtt_ps[i], held.rssi_dbm[i] = order[i], -25  # a strong signal has one more check
    measure(tag, held, chip.mark)
print(chip.code_bytes())
"""


class Cost(NamedTuple):
    instructions: int
    model_instructions: int  # its share of them
    code_bytes: int  # of executable RAM


def worst_cost(model: Model | None, chip: Chip, native: bool = True, climbs: int = _CLIMBS) -> Cost:
    """Of the files that `ftmkit flash` installs: over set orders, then uphill from the worst."""
    rng = random.Random(0)
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_bundle(folder, model, chip.arch if native else None)

        def worst_of(orders: list[Order]) -> tuple[int, int, Order]:
            counts = chip.instructions(folder, _SCRIPT % orders)
            spans = zip(counts[::5], counts[1::5], counts[3::5], orders, strict=True)
            return max((whole - mark, part - mark, o) for mark, whole, part, o in spans)

        worst = worst_of(_ORDERS)
        for _ in range(climbs):
            worst = max(worst, worst_of([_near(worst[2], rng) for _ in range(_NEIGHBOURS)]))
        return Cost(*worst[:2], int(chip.run(folder, _SCRIPT % [])))


def _near(order: Order, rng: random.Random) -> Order:
    changed = order[:]
    for _ in range(rng.randint(1, 3)):
        changed.insert(rng.randrange(64), changed.pop(rng.randrange(64)))
    return changed


def main() -> None:
    trained = train(simulation.campaign([2 + i / 2 for i in range(70)], sessions=100)).model
    print("| Chip | Code | Estimator | Instructions | The model's | Executable RAM, bytes |")
    print("|---" * 6 + "|")
    for chip in map(Chip, ARCHS):
        for code, native in (("Native", True), ("Bytecode", False)):
            for title, model in (("Built-in", None), (f"`{trained.family}`", trained)):
                figures = [f"{figure:,}" for figure in worst_cost(model, chip, native)]
                print("|", " | ".join([chip.arch, code, title, *figures]), "|")


if __name__ == "__main__":
    main()
