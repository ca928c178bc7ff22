"""From a request's fields to a command's flags, and from the flags back to a request."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from crossfire.request import Field, Option, Request, fields_of, ways_to_give, without_none

R = TypeVar("R", bound=Request)
TASK = "task"  # the argument that a task's flag may also be given as


class _Parsed(click.ParamType[Any]):
    def __init__(self, option: Option, parse: Callable[[str], Any]) -> None:
        self.name = option.metavar or "TEXT"
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def parameters_of(request: type[Request], only: Callable[[Field], bool] = lambda field: True) -> list[click.Parameter]:
    parameters: list[click.Parameter] = []
    for field in fields_of(request):
        if field.option is None or not only(field):
            continue
        if field.option.argument:
            name = TASK if field.flag else field.name
            parameters.append(click.Argument([name], required=field.is_required))
        if field.flag:
            parameters.append(_flag(field, field.option))
    return parameters


def request_from(kind: type[R], flags: Mapping[str, Any]) -> R:
    """Flags that are no fields of the request are left out."""
    given = {field.name: flags[field.name] for field in fields_of(kind) if flags.get(field.name) not in (None, ())}
    if flags.get(TASK) is not None:
        field = next(field for field in fields_of(kind) if field.is_positional)
        if field.name in given:
            from crossfire.domain.errors import UsageError  # lazy, to keep --help quick

            raise UsageError(f"Give the {field.name} in one way: {ways_to_give(field)}.")
        given[field.name] = flags[TASK]
    return kind(**given)


def _flag(field: Field, option: Option) -> click.Option:
    hint = without_none(field.hint)
    names = [field.flag, option.alias, field.name] if option.alias else [field.flag, field.name]
    settings: dict[str, Any] = {"help": option.help, "metavar": option.metavar, "hidden": option.hidden}
    if field.is_required:
        settings["required"] = True
    elif field.default not in (None, ()):
        settings |= {"default": field.default, "show_default": field.default is not False}
    if hint is bool and option.kind != "truth":
        if field.default is not False:
            names[0] += f"/--no-{field.flag.removeprefix('--')}"
        settings["default"] = field.default
        return click.Option(names, is_flag=True, **settings)
    multiple = get_origin(hint) is Sequence and option.kind != "list"
    return click.Option(names, type=_type(hint, option), multiple=multiple, **settings)


def _type(hint: Any, option: Option) -> Any:
    if option.kind == "list":
        return _Parsed(option, lambda typed: tuple(typed.split(",")))
    if option.parse:
        return _Parsed(option, option.parse)
    if get_origin(hint) is Literal:
        return click.Choice(get_args(hint), case_sensitive=False)
    if option.min is not None or option.max is not None:
        ranged: Any = click.IntRange if hint is int else click.FloatRange
        return ranged(option.min, option.max)
    return hint if hint in (int, float, bool) else str


def headless_flag() -> click.Option:
    words = "Turn the full-screen view off or on. Default: on for a debate at a terminal."
    return click.Option(["--headless/--no-headless"], default=None, help=words)
