"""What an output must not replace. A slip such as `-o logs/*.out` would else cost a log."""

from pathlib import Path

from ..errors import UserError
from ..readers import format_of, measurement_table


def check_table_output(path: Path) -> None:
    _check(path, "a table", ".csv")


def check_model_output(path: Path) -> None:
    _check(path, "a model", ".json")


def check_page_output(path: Path) -> None:
    _check(path, "a page", ".html")


def _check(path: Path, own_kind: str, own_suffix: str) -> None:
    if not path.is_file() or not path.stat().st_size:
        return
    from ..ranging.model import is_model_file  # numpy and pydantic, which `import` can do without

    if is_model_file(path):
        kind = "a model"
    elif found := format_of(path):
        kind = "a table" if found is measurement_table else "a log"
    else:
        kind = own_kind if path.suffix.lower() in ("", own_suffix) else f"not {own_kind}"
    if kind != own_kind:
        raise UserError(f"{path} is {kind}, and would be lost. Give the output another name.")
