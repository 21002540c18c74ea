"""Option groups: a dataclass that stands for one option a field, so that commands share them."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let typer see the fields of each dataclass among `command`'s parameters as options."""
    own = signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        given = {n: {key: options.pop(key) for key in fields[n] if key in options} for n in groups}
        command(*arguments, **options, **{n: group(**given[n]) for n, group in groups.items()})

    flat = [each for name in own for each in fields.get(name, {name: own[name]}).values()]
    return with_parameters(run, flat)


def with_parameters(command: Any, parameters: list[Parameter]) -> Callable[..., None]:
    command.__signature__ = Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command  # type: ignore[no-any-return]
