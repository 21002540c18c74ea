"""Writing a compiled model, and beside it the code that makes a distance of its answer."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sk2mpy import Built

from ..data.outputs import replacing
from ..errors import UserError, log
from ..ranging.model import Model
from . import c_files, python_files
from .text import SIGNATURE, bare_answer

_COMMENT_MARKS = {"model.h": "//", "model.py": "#"}


@dataclass(frozen=True)
class Export:
    model_file: Path
    own_est: list[Path]  # what gives the distance: two C files, a Python package, or both
    advice: str  # which function gives what


def export(model: Model, built: Built, folder: Path) -> Export:
    """Write `built` and own_est. Those of another target go, and no other file is touched."""
    files: dict[str, bytes] = {}
    compiled, own_est, advice = built.files(), [], []
    if built.target == "c":
        files |= c_files.c_files(model, compiled)
        own_est += [folder / name for name in c_files.NAMES]
        advice += [f"For the distance, call own_est_finish() of {own_est[1]} and {own_est[0]}."]
    if compiled.keys() & {"model.py", "model.mpy"}:
        files |= python_files.python_files(built.arch if "model.mpy" in compiled else None)
        own_est += [folder / "own_est"]
        advice += [f"For the distance, call OwnEst(model).update() of the package {own_est[-1]}."]
    earlier = _earlier_files(folder, files)
    model_file = built.write(folder)
    for name, content in files.items():
        _write(folder / name, content)
    for name in earlier - files.keys():
        (folder / name).unlink()
    with suppress(OSError):  # unless it is empty
        (folder / "own_est").rmdir()
    remark = f"gives only {bare_answer(model)}."
    for name in _COMMENT_MARKS.keys() & compiled.keys():
        first, _, rest = compiled[name].decode().partition("\n")
        mark = _COMMENT_MARKS[name]
        comment = f"{mark} This model {remark}\n{mark} own_est, beside it, gives the distance."
        _write(folder / name, f"{first}\n{comment}\n{rest}".encode())
    _warn_of_names(model)
    predict = "model_predict()" if model_file.suffix == ".c" else "model.predict()"
    return Export(model_file, own_est, "\n".join([*advice, f"{predict} {remark}"]))


def _earlier_files(folder: Path, wanted: dict[str, bytes]) -> set[str]:
    """Those of an earlier export. Raises if a user's file would be overwritten or hidden."""

    def is_generated(name: str) -> bool:
        signed = folder / (python_files.INIT if name == python_files.NATIVE else name)
        files_exist = signed.is_file() and (folder / name).is_file()
        return files_exist and SIGNATURE.encode() in signed.read_bytes()[:40]

    earlier = {*filter(is_generated, (*c_files.NAMES, *python_files.NAMES))}
    taken = [folder / name for name in wanted if name not in earlier]
    if python_files.INIT in wanted:  # a package is imported in place of a module
        taken += [folder / "own_est.py", folder / "own_est.mpy"]
        taken += [] if (folder / "own_est").is_dir() else [folder / "own_est"]
    for path in taken:
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} is in the way and is not a generated file: move it.")
    return earlier


def _write(path: Path, content: bytes) -> None:
    with replacing(path, "wb", backup=False) as file:
        file.write(content)


def _warn_of_names(model: Model) -> None:
    if model.unrecognisable:
        log.warning(
            "The training data name no anchor by its MAC, so own_est takes every site for new. "
            "To use the model at its own site, compile with `same_site`."
        )
    if names := model.anchors_without_mac:
        log.warning("own_est knows anchors by MAC, so %s get no calibration.", ", ".join(names))
