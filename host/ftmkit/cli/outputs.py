"""What an output must not replace. A slip such as `-o logs/*.out` would else cost a log."""

from pathlib import Path

from ..anchors import is_anchors_file
from ..errors import UserError
from ..readers import format_of, measurement_table, wide_table


def check_table_output(path: Path) -> None:
    _check(path, "a table", ".csv")


def check_model_output(path: Path) -> None:
    _check(path, "a model", ".json")


def check_page_output(path: Path) -> None:
    _check(path, "a page", ".html")


def check_site_output(path: Path) -> None:
    _check(path, "a site")


def check_positions_output(path: Path) -> None:
    _check(path, "a table of positions")


def check_calibration_output(path: Path) -> None:
    _check(path, "a calibration")


def check_csi_site_output(path: Path) -> None:
    _check(path, "a csi-site")


def check_report(report: Path | None, output: Path | None) -> None:
    if report:
        if output and report.resolve() == output.resolve():
            raise UserError(f"-o and --report both name {output}. Give each a file of its own.")
        check_page_output(report)


def _check(path: Path, own_kind: str, own_suffix: str | None = None) -> None:
    """A file of no known kind counts as one of ours only if it has `own_suffix`, or none."""
    if not path.is_file() or not path.stat().st_size:
        return
    kind = _kind_of(path)
    if not kind and not (own_suffix and path.suffix.lower() in ("", own_suffix)):
        kind = f"not {own_kind}"
    if kind and kind != own_kind:
        raise UserError(f"{path} is {kind}, and would be lost. Give the output another name.")


def _kind_of(path: Path) -> str | None:
    from ..data.records import noun_of  # pydantic, which `import` can do without

    with path.open("rb") as file:
        header = file.readline(300)
    if b"est_x_m" in header:
        return "a recording of positions" if b"recorded_at" in header else "a table of positions"
    if noun := noun_of(path):
        return f"a {noun}"
    if found := format_of(path):
        return {measurement_table: "a table", wide_table: "a wide table"}.get(found, "a log")
    return "an anchors file" if is_anchors_file(path) else None
