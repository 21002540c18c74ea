"""Option groups: a dataclass that stands for one option a field, so that commands share them."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args

from typer import Option

from ..live.job import Help


def grouped(command: Callable[..., None], *more: type) -> Callable[..., None]:
    """Let typer see the fields of each dataclass among `command`'s parameters as options.

    The dataclasses in `more` go to its `**` parameter, under their names.
    """
    own = {n: p for n, p in signature(command).parameters.items() if p.kind != p.VAR_KEYWORD}
    groups: dict[str, Any] = {each.__name__: each for each in more}
    groups |= {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        given = {n: {key: options.pop(key) for key in fields[n] if key in options} for n in groups}
        command(*arguments, **options, **{n: group(**given[n]) for n, group in groups.items()})

    names = [*(each.__name__ for each in more), *own]
    flat = [_option(p) for n in names for p in (fields[n].values() if n in fields else [own[n]])]
    vars(run)["__signature__"] = Signature(flat)
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def _option(field: Parameter) -> Parameter:
    """The field of a live source or sink has a Help, and its option takes the field's name."""
    match get_args(field.annotation):
        case kind, Help(text, metavar):
            name = field.name.replace("_", "-")
            flag = f"--{name}/--no-{name}" if field.default is True else f"--{name}"
            field = field.replace(
                annotation=Annotated[kind, Option(flag, metavar=metavar, help=text)]
            )
    return field.replace(kind=field.KEYWORD_ONLY)
