"""The commands that call models. Each is made from its request: a format's, `resume`, `revise` and `bench`.

A command imports the module that does its work only when it runs, so that `--help` stays quick.
"""

from functools import partial
from typing import Any

import click

from crossfire import registry
from crossfire.cli.flags import headless_flag, parameters_of, request_from
from crossfire.request import ChangeOptions, Request


def command(name: str) -> click.Command:
    return _bench() if name == "bench" else _run(name)


def _run(name: str) -> click.Command:
    def carry_out(as_json: bool, verbose: bool, headless: bool | None, **flags: Any) -> int:
        from crossfire.cli.driver import Driver

        request = request_from(kind, flags)
        make_driver = partial(Driver, as_json=as_json, verbose=verbose, headless=headless)
        if isinstance(request, ChangeOptions) and request.pre_push:
            from crossfire.cli.pushes import review_pushes

            return review_pushes(request, make_driver)
        return make_driver().carry_out(request)

    kind = registry.request_for(name)
    display = [
        _json_flag("Print one JSON object with the result, state and cost."),
        click.Option(
            ["-v", "--verbose"], is_flag=True, help="Print events to stderr as JSON lines, in place of progress."
        ),
        headless_flag(),
    ]
    return _command(name, kind, display, carry_out)


def _bench() -> click.Command:
    from crossfire.bench.request import BenchRequest

    def carry_out(as_json: bool, **flags: Any) -> int:
        from crossfire.cli.bench import run_bench

        return run_bench(request_from(BenchRequest, flags), as_json=as_json)

    return _command("bench", BenchRequest, [_json_flag("Print the report as one JSON object.")], carry_out)


def _json_flag(words: str) -> click.Option:
    return click.Option(["--json", "as_json"], is_flag=True, help=words)


def _command(name: str, kind: type[Request], display: list[click.Option], callback: Any) -> click.Command:
    parameters = [*parameters_of(kind), *display]
    return click.Command(name, callback=callback, params=parameters, help=kind.__doc__)
