"""The model file."""

import json
from binascii import crc32
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

import sk2mpy
from ftmtag.features import FEATURE_VERSION, NAMES
from sk2mpy.deviation import Original
from sk2mpy.targets import FLOAT_TARGET
from sk2mpy.whole import Whole

from ..errors import UserError
from ..files import replacing

FORMAT = "ftmkit-model"
VERSION = 2
MAX_FILE_BYTES = 20_000_000
MAX_SAMPLES = 300
MM = 0.001  # the unit of the integer form's answer, in metres

Code = Annotated[int, Field(gt=-(2**30), lt=2**30)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Training(_Record):
    sessions: int
    distances: int
    held_out_error_m: float
    chip_error_m: float | None


class Model(_Record):
    """A correction that is added to the built-in estimate, and held within `correction_mm`.

    If it is `rssi_only` it is added to nothing, and so needs no round-trip time.
    """

    format: Literal["ftmkit-model"] = "ftmkit-model"
    version: Literal[1, 2] = 2
    feature_version: int = Field(default=FEATURE_VERSION, ge=FEATURE_VERSION, le=FEATURE_VERSION)
    family: str = Field(pattern=r"^[a-z]{1,16}$")
    rssi_only: bool = False
    training: Training
    input_ranges: list[tuple[Code, Code]]
    correction_mm: tuple[int, int]
    checks: list[tuple[list[int], int]] = Field(min_length=1, max_length=16)
    samples: list[list[Code]] = Field(default=[], max_length=MAX_SAMPLES)  # since version 2
    float_form: sk2mpy.Graph
    integer_form: sk2mpy.Program

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if unknown := set(self.inputs) - set(NAMES):
            raise ValueError(f"there is no feature {unknown.pop()!r}")
        if not -(2**24) <= self.correction_mm[0] <= self.correction_mm[1] <= 2**24:
            raise ValueError("correction_mm is not a range")
        outputs = len(self.integer_form.output_steps), self.float_form.outputs
        if outputs != (1, 1) or self.float_form.inputs != self.inputs:
            raise ValueError("its two forms do not match")
        if {len(self.input_ranges), *map(len, self.samples)} != {len(self.inputs)}:
            raise ValueError("its ranges or samples do not fit the inputs")
        if any(low > high for low, high in self.input_ranges):
            raise ValueError("an input's range is empty")
        for inputs, answer in self.checks:
            if len(inputs) != len(self.inputs) or max(map(abs, inputs)) >= 2**30:
                raise ValueError("a check vector does not fit the inputs")
            if self.integer_form.predict_int(np.array([inputs]))[0] != answer:
                raise ValueError("it fails its check vectors")
        return self

    @property
    def inputs(self) -> list[str]:
        return self.integer_form.names

    @property
    def name(self) -> str:
        """What a board announces. It changes whenever the answers may."""
        answers = self.model_dump_json(include={"correction_mm", "integer_form"})
        return f"{'rssi-' * self.rssi_only}{self.family}-{crc32(answers.encode()):08x}"

    def built(self, target: str = "viper", arch: str = "xtensawin") -> sk2mpy.Built:
        """The module that the firmware imports."""
        meta = self.model_dump(include={"feature_version", "correction_mm", "checks"})
        meta |= {"rssi_only": True} if self.rssi_only else {}
        whole = Whole(self.float_form, np.array(self.input_ranges, dtype=float))
        form = whole if target == FLOAT_TARGET else self.integer_form
        try:
            return sk2mpy.Built(form, target, arch, {"name": self.name} | meta)
        except sk2mpy.CompileError as error:
            raise UserError(str(error)) from None

    def typical_inputs(self) -> NDArray[np.float64]:
        """Some that it was trained on. A file without any gets points all over their ranges."""
        if self.samples:
            return np.array(self.samples, dtype=float)
        low, high = np.transpose(self.input_ranges)
        return np.random.default_rng(0).uniform(low, high, (MAX_SAMPLES, len(low))).round()

    def deviation(self, built: sk2mpy.Built) -> sk2mpy.Deviation:
        """From the fitted model, in metres."""
        return sk2mpy.Deviation.of(
            Original(self.float_form, self.typical_inputs()).misses(built.program)
        )

    def save(self, path: Path) -> None:
        unused = {key for key in ("rssi_only", "samples") if not getattr(self, key)}
        data = self.model_dump(mode="json", exclude=unused)
        entries = [f'  "{k}": {json.dumps(v)}' for k, v in data.items()]
        with replacing(path) as file:
            file.write("{\n" + ",\n".join(entries) + "\n}\n")


def is_model_file(path: Path) -> bool:
    """Of any version, whole or not."""
    small = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
    return small and f'"{FORMAT}"'.encode() in path.read_bytes()


def load_model(path: Path) -> Model:
    remedy = "`ftmkit train` writes one."
    if not path.is_file():
        raise UserError(f"There is no model file {path}. {remedy}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB, so it is no model file.")
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise UserError(f"{path} is not a model file: its JSON is not whole. {remedy}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise UserError(f"{path} is not a model file. {remedy}")
    for key, known in (("version", VERSION), ("feature_version", FEATURE_VERSION)):
        if isinstance(data.get(key), int) and data[key] > known:
            raise UserError(
                f"{path} is from a later version of ftmkit ({key} {data[key]}, and this one reads "
                f"up to {known}). Upgrade ftmkit, or train the model again."
            )
    try:
        return Model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        reason = f"{where}: {first['msg']}".removeprefix(": Value error, ")
        raise UserError(f"{path} is damaged ({reason}). Train the model again.") from None
