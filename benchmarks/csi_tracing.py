"""Channels from Sionna's ray tracer, which shares no code with ftmkit. They are cached."""

from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from csi_scenes import BOUNCES, Block, Scene
from ftmkit.csi.capture import Capture, Complexes, Floats
from ftmkit.files import cache_folder

_RAYS = 320_000  # from all the antennas. They only find the mirrors; each path is then exact
_BATCH = 50  # places


def traced(scene: Scene, places_m: Floats) -> list[Capture]:
    """The channel from each place, with no hardware errors."""
    with np.printoptions(threshold=10**9):
        what = repr((scene, places_m, BOUNCES, _RAYS, version("sionna-rt")))
    path = cache_folder() / "traced" / f"{sha256(what.encode()).hexdigest()[:20]}.npy"
    if not path.exists():
        batches = np.split(places_m, range(_BATCH, len(places_m), _BATCH))
        channels = np.concatenate([_channels(scene, batch) for batch in batches])
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, channels)
    return [Capture(each[None], scene.frequencies_hz, scene.antennas_m) for each in np.load(path)]


def _channels(scene: Scene, places_m: Floats) -> Complexes:
    """Rays start at each antenna, so that no wave is taken to be plane. A channel is reciprocal."""
    from sionna import rt

    room = _loaded(scene.blocks)
    room.frequency = carrier_hz = float(scene.frequencies_hz[[0, -1]].mean())
    pattern = "dipole" if scene.facing_rad is None else "tr38901"
    room.tx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern=pattern, polarization="V")
    room.rx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="dipole", polarization="V")
    for number, at in enumerate(scene.antennas_m.tolist()):
        facing = 0.0 if scene.facing_rad is None else float(scene.facing_rad[number])
        room.add(rt.Transmitter(f"antenna{number}", at, orientation=[facing, 0.0, 0.0]))
    for number, at in enumerate(places_m.tolist()):
        room.add(rt.Receiver(f"place{number}", at))
    rays = _RAYS // len(scene.antennas_m)
    paths = rt.PathSolver()(room, BOUNCES, 200_000, rays, refraction=False)
    response = paths.cfr(
        scene.frequencies_hz - carrier_hz, normalize_delays=False, out_type="numpy"
    )
    return np.asarray(response[:, 0, :, 0, 0], complex)


def _loaded(blocks: list[Block]) -> Any:
    from sionna import rt

    room = rt.load_scene()
    with TemporaryDirectory() as folder:
        for number, block in enumerate(blocks):
            (mesh := Path(folder, f"{number}.obj")).write_text(_mesh(block))
            material = rt.ITURadioMaterial(f"material{number}", block.material, block.thickness_m)
            room.edit(add=rt.SceneObject(fname=str(mesh), name=mesh.stem, radio_material=material))
    return room


def _mesh(block: Block) -> str:
    """A box, or one sheet where it is flat."""
    corners = [(x, y, z) for x in block.x_m for y in block.y_m for z in block.z_m]
    sides = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    faces = {frozenset(corners[i] for i in side): side for side in sides}
    lines = [f"v {x} {y} {z}" for x, y, z in corners]
    lines += ["f " + " ".join(str(i + 1) for i in f) for at, f in faces.items() if len(at) == 4]
    return "\n".join(lines) + "\n"
