"""The model file."""

import math
from binascii import crc32
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

import sk2mpy
from ftmtag.features import FEATURE_VERSION, FULL_TRUST, NAMES

from ..data.identity import is_mac, mac_of
from ..data.records import Record, load, save
from ..errors import UserError
from ..learning import Floats, Ints
from . import setups

VERSION = 4
MAX_SAMPLES = 300
MAX_CALIBRATED = 32  # anchors
MAX_ANCHORS = 32  # that training records of a site
MM = 0.001  # the unit of the integer form's answer, in metres

_GUARDS = ("direct", "shrinkage_mm", "bounds", "interval", "transfer", "calibrated_elsewhere")
_LAPLACE_90 = 2.3  # of errors with such tails, nine in ten are within this many mean errors

Code = Annotated[int, Field(gt=-(2**30), lt=2**30)]
# These bounds keep the firmware's arithmetic below 2**30.
Length = Annotated[int, Field(ge=0, le=2**22)]
Share = Annotated[int, Field(ge=0, le=2048)]  # in 1024ths
Interval = tuple[Length, Share, Length, Share]  # how far it reaches below an estimate, and above
Line = tuple[Annotated[int, Field(ge=1, le=2**26)], Annotated[int, Field(ge=0, le=2**16)]]
SITE = ""  # the key of the calibration for anchors that have none of their own


class Training(Record):
    sessions: int
    distances: int
    held_out_error_m: float
    chip_error_m: float | None
    coverage: float | None = None  # of the interval, at unseen distances


class _Aliased(Record):
    """A field's alias is its key in the file."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class Bound(Record):
    """Out-of-distribution bounds of a feature: two lines that rise with the distance."""

    feature: Literal["dist_est_cm", "rtt_edge_ps", "rssi_range", "rtt_spread_ps"]
    padding: Length
    low: Line
    high: Line

    def numbers(self) -> list[int]:
        head = [NAMES.index(self.feature), self.padding]
        return [*head, *self.low, *head, *self.high]


class Calibration(_Aliased):
    """Adds `offset_mm`, and `slope` 1024ths of the estimate up to `reach_mm`.

    Where the model falls back, the built-in estimate gets `builtin_offset_mm` and `builtin_slope`.
    With no `interval` the model's own applies.
    """

    offset_mm: int = Field(ge=-(2**22), le=2**22)
    slope: int = Field(ge=-1024, le=1024)
    reach_mm: Length
    builtin_offset_mm: int = Field(ge=-(2**22), le=2**22)
    builtin_slope: int = Field(default=0, ge=-1024, le=1024)
    interval: Interval | None = Field(default=None, alias="error_bar")

    @model_serializer(mode="wrap")
    def _without_unused(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Keys that version 3 lacks are left out, so that such a model keeps its name."""
        optional = ("builtin_slope", "error_bar")
        return {key: value for key, value in dump(self).items() if value or key not in optional}


class Model(_Aliased):
    """A correction to the built-in estimate, and what guards it. docs/formats.md has the keys."""

    format: Literal["ftmkit-model"] = "ftmkit-model"
    version: Literal[1, 2, 3, 4] = 4
    feature_version: int = Field(default=FEATURE_VERSION, ge=FEATURE_VERSION, le=FEATURE_VERSION)
    family: str = Field(pattern=r"^[a-z]{1,16}$")
    rssi_only: bool = False
    direct: bool = Field(default=False, alias="whole")  # it predicts the distance, no correction
    training: Training | None = None
    set_up: setups.SetUp = Field(default={})
    anchors: list[str] = Field(default=[], max_length=MAX_ANCHORS)
    transfer: int = Field(default=0, ge=0, le=FULL_TRUST)
    calibration: dict[str, Calibration] = Field(default={}, max_length=MAX_CALIBRATED + 1)
    calibrated_elsewhere: bool = False  # SITE's calibration is for a new site, and not for its own
    input_ranges: list[tuple[Code, Code]]
    correction_mm: tuple[int, int]
    shrinkage_mm: Length = Field(default=0, alias="slack_mm")  # only version 3 has it
    bounds: list[Bound] = Field(default=[], max_length=4, alias="fences")
    interval: Interval | None = Field(default=None, alias="error_bar")
    checks: list[tuple[list[int], int]] = Field(min_length=1, max_length=16)
    samples: list[list[Code]] = Field(default=[], max_length=MAX_SAMPLES)
    float_form: sk2mpy.StoredGraph | None = None  # a user's estimator may be too large to store
    integer_form: sk2mpy.StoredProgram

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if unknown := set(self.inputs) - set(NAMES):
            raise ValueError(f"there is no feature {unknown.pop()!r}")
        if not -(2**24) <= self.correction_mm[0] <= self.correction_mm[1] <= 2**24:
            raise ValueError("correction_mm is not a range")
        graph, outputs = self.float_form, len(self.integer_form.output_steps)
        if self.integer_form.classifier or (graph and graph.classes):
            raise ValueError("it holds a classifier")
        if outputs != 1 or (graph and (graph.outputs, graph.inputs) != (1, self.inputs)):
            raise ValueError("its two forms do not match")
        if {len(self.input_ranges), *map(len, self.samples)} != {len(self.inputs)}:
            raise ValueError("its ranges or samples do not fit the inputs")
        if any(low > high for low, high in self.input_ranges):
            raise ValueError("an input's range is empty")
        vectors, answers = zip(*self.checks, strict=True)
        if any(len(each) != len(self.inputs) or max(map(abs, each)) >= 2**30 for each in vectors):
            raise ValueError("a check vector does not fit the inputs")
        if self.integer_form.predict_int(np.array(vectors)).tolist() != [*answers]:
            raise ValueError("it fails its check vectors")
        return self

    @property
    def inputs(self) -> list[str]:
        return self.integer_form.names

    @property
    def name(self) -> str:
        """What a board announces. It changes whenever the answers may."""
        deciding = {"correction_mm", "integer_form", *_GUARDS, "calibration", "anchors"}
        deciding |= {"version"} if self.version > 3 else set()  # for its wider intervals
        answers = self.model_dump_json(include=deciding - self._unused())
        return f"{'rssi-' * self.rssi_only}{self.family}-{crc32(answers.encode()):08x}"

    @property
    def anchors_without_mac(self) -> list[str]:
        """Calibrated anchors that a real board cannot recognise."""
        return [name for name in self.calibration if name != SITE and not is_mac(name)]

    @property
    def site_macs(self) -> set[str]:
        """The anchors by which it recognises its site. With none it applies anywhere."""
        return {*map(mac_of, self.anchors)}

    @property
    def transfer_share(self) -> float:
        return self.transfer / FULL_TRUST

    @property
    def most_added_m(self) -> float:
        """The most that it adds to a reading."""
        offsets_mm = [each.offset_mm for each in self.calibration.values()]
        return MM * (max([0, *offsets_mm]) + (0 if self.direct else max(0, self.correction_mm[1])))

    @property
    def unrecognisable(self) -> str | None:
        """What to say if no board could tell that it is at the model's site."""
        if not self.anchors or any(map(is_mac, self.anchors)):
            return None
        return (
            "The training data name no anchor by its MAC, so a board cannot recognise the model's "
            "site, and takes every one for new. To use it there, flash with `same_site`."
        )

    @property
    def meta(self) -> dict[str, Any]:
        """What the firmware needs beside the integer form."""
        keys = {"version", "feature_version", "correction_mm", "checks", "rssi_only", *_GUARDS}
        meta = {"name": self.name} | self.model_dump(include=keys - self._unused())
        if self.bounds:
            numbers = [number for bound in self.bounds for number in bound.numbers()]
            meta["fences"] = [len(numbers), *numbers]
        if self.calibration:
            meta["calibration"] = {
                anchor and mac_of(anchor): [*dict(each).values()]
                for anchor, each in self.calibration.items()
            }
        if self.anchors:
            meta["anchors"] = " ".join(sorted(self.site_macs))
        if self.training and not self.interval:  # as in a file of version 1 or 2
            reach_mm = min(2**22, round(_LAPLACE_90 * self.training.held_out_error_m / MM))
            meta["error_bar"] = [reach_mm, 0, reach_mm, 0]
        return meta | ({"trained_on": setups.word(self.set_up)} if self.set_up else {})

    def changed(self, **changes: Any) -> Self:
        return self.model_validate(dict(self) | changes | {"version": VERSION})

    def anywhere(self) -> Self:
        """For a user who says that this is its site, whichever anchors are heard."""
        if not self.anchors:
            return self
        return self.changed(anchors=[], transfer=0, calibrated_elsewhere=False)

    def built(
        self, target: str = "viper", arch: str = "xtensawin", floats: bool = True
    ) -> sk2mpy.Built:
        """The module. The firmware imports one without the entry for `floats`."""
        form: sk2mpy.Program | sk2mpy.FloatModel = self.integer_form
        if target == "m2cgen":
            if not self.float_form:
                raise UserError("The model was too large to store in floats. Take another target.")
            form = sk2mpy.FloatModel(self.float_form, np.array(self.input_ranges, dtype=float))
        return sk2mpy.Built(form, target, arch, self.meta, floats=floats)

    def checked_deviation(
        self, built: sk2mpy.Built, budget: int | None = None, tolerance_m: float | None = None
    ) -> sk2mpy.Deviation | None:
        """How far `built` is from the fitted model. Only training again can meet a limit."""
        if budget is not None and (needed := built.footprint.ram_bytes) > budget:
            remedy = (
                "train again with `budget`" if built.target == "viper" else "take `target` viper"
            )
            raise UserError(
                f"The module takes {needed:,} bytes of RAM, and the budget is {budget:,}. "
                f"Give `budget` {needed}, or {remedy}."
            )
        graph = self.float_form
        off = built.deviation_from(graph, self.typical_inputs()) if graph else None
        if tolerance_m is not None and not off:
            raise UserError("The fitted model was too large to store. Leave out `tolerance_m`.")
        if off and tolerance_m is not None and not off.largest <= tolerance_m:
            raise UserError(
                f"The module is up to {off.largest:.2g} m off the fitted model, and the tolerance "
                f"is {tolerance_m:g} m. Give `tolerance_m` {math.ceil(1000 * off.largest) / 1000}, "
                "or train with a larger `budget`."
            )
        return off

    def typical_inputs(self) -> Floats:
        """Inputs that it was trained on. For a file without any, random ones in their ranges."""
        if self.samples:
            return np.array(self.samples, dtype=float)
        low, high = np.transpose(self.input_ranges)
        return np.random.default_rng(0).uniform(low, high, (MAX_SAMPLES, len(low))).round()

    def save(self, path: Path) -> None:
        data = self.model_dump(mode="json", exclude=self._unused())
        if self.training:
            data["training"] = self.training.model_dump(exclude_defaults=True)
        save(data, path)

    def _unused(self) -> set[str]:
        return {key for key, value in self if not value}


def compiled(estimator: Any, samples: Ints, ranges: Ints, **options: Any) -> dict[str, Any]:
    """The fields of a Model that come from the compiler. `options` are `sk2mpy.compile`'s."""
    options |= {"ranges": ranges, "whole_inputs": True, "output_step": MM, "strict": False}
    options |= {"clamp": True}  # the firmware's guards judge what lies past the ranges
    built: Any = sk2mpy.compile(estimator, samples, **options)
    low, high = ranges.T
    probes = np.array([low, (low + high) // 2, high])
    checks = [*zip(probes.tolist(), built.program.predict_int(probes).tolist(), strict=True)]
    forms = {"float_form": built.graph, "integer_form": built.program}
    return forms | {"input_ranges": ranges.tolist(), "checks": checks}


def load_model(path: Path, same_site: bool = False) -> Model:
    """With `same_site` it applies in full, whichever anchors are heard."""
    newest = {"version": VERSION, "feature_version": FEATURE_VERSION}
    model = load(Model, path, "model", "ftmkit train", newest)
    return model.anywhere() if same_site else model
