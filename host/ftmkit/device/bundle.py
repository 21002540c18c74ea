"""The firmware and a model, compiled into the files that a board imports."""

from pathlib import Path

import ftmtag
from sk2mpy.mpycross import cross_compile

from ..ranging.model import Model


def write_bundle(folder: Path, model: Model | None, arch: str | None) -> None:
    """With no `arch`, the same integer code is compiled as bytecode."""
    package = folder / "ftmtag"
    package.mkdir(parents=True)
    for file in Path(ftmtag.__file__).parent.glob("*.py"):
        source = file.read_text(encoding="utf-8")
        if arch is None:
            source = source.replace("\n@micropython.viper\n", "\n\n")
        (package / f"{file.stem}.mpy").write_bytes(cross_compile(source, file.name, arch))
    if model and arch:
        (folder / "model.mpy").write_bytes(model.built("viper", arch).files()["model.mpy"])
    elif model:
        source = model.built("python").files()["model.py"].decode()
        (folder / "model.mpy").write_bytes(cross_compile(source, "model.py", None))
