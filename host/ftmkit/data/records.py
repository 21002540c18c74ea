"""Model, site and calibration files: versioned JSON, checked as it is loaded."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..errors import UserError
from .outputs import replacing

MAX_FILE_BYTES = 20_000_000


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        """Stop validating a list at its first error, as a million errors would take gigabytes."""
        waiting = [schema := handler(source)]
        while waiting:
            if isinstance(part := waiting.pop(), dict):
                if part.get("type") == "list":
                    part["fail_fast"] = True
                waiting += part.values()
        return schema


Kind = TypeVar("Kind", bound=Record)


def save(data: Mapping[str, object], path: Path, separators: tuple[str, str] | None = None) -> None:
    """Write JSON with a line for each top-level key."""
    entries = [f'  "{k}": {json.dumps(v, separators=separators)}' for k, v in data.items()]
    with replacing(path) as file:
        file.write("{\n" + ",\n".join(entries) + "\n}\n")


def load(kind: type[Kind], path: Path, noun: str, command: str, newest: Mapping[str, int]) -> Kind:
    """`command` writes such a file. `newest` has the highest value of each key with a version."""
    remedy = f"`{command}` writes one."
    if not path.is_file():
        raise UserError(f"There is no {noun} file {path}. {remedy}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB, so it is no {noun} file.")
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise UserError(f"{path} is not a {noun} file: its JSON is broken. {remedy}") from None
    if not isinstance(data, dict) or data.get("format") != f"ftmkit-{noun}":
        raise UserError(f"{path} is not a {noun} file. {remedy}")
    for key, known in newest.items():
        if isinstance(data.get(key), int) and data[key] > known:
            raise UserError(
                f"{path} is from a later version of ftmkit ({key} {data[key]}, and this one reads "
                f"up to {known}). Upgrade ftmkit, or run `{command}` again."
            )
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        reason = f"{where}: {first['msg']}".removeprefix(": Value error, ")
        raise UserError(f"{path} is damaged ({reason}). Run `{command}` again.") from None
