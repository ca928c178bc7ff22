"""`review --pre-push`: one review for each branch that git names on stdin, under one cap."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click

from crossfire.cli.driver import Driver
from crossfire.cli.failure import report_failure
from crossfire.domain.errors import BadFlag, CrossfireError
from crossfire.request import ChangeOptions, File
from crossfire.service.inputs import pushes_to_review

SIGNALLED = 128  # a higher exit code stands for a signal, such as Ctrl-C


def review_pushes(request: ChangeOptions, make_driver: Callable[[], Driver]) -> int:
    """Returns the highest exit code."""
    try:
        if sys.stdin is None or sys.stdin.isatty():
            raise BadFlag("--pre-push reads the refs that git gives a pre-push hook. Outside one, use --head.")
        lines = pushes_to_review(request, os.fsdecode(sys.stdin.buffer.read()))
    except BadFlag as error:
        raise click.UsageError(str(error)) from None
    if not lines:
        return make_driver().end_without_a_run("The push adds no commit to a branch, so there is nothing to review.")

    worst, spent = 0, 0.0
    for number, line in enumerate(lines, 1):
        driver = make_driver()
        run_dir, output = _numbered(request.run_dir, number), _numbered(request.output, number)
        try:
            code = driver.carry_out(replace(request, pushed=line, spent=spent, run_dir=run_dir, output=output))
        except CrossfireError as error:  # such as a cap that is used up; the next branch may need nothing
            code = report_failure(error, sys.argv[1:])
        if code > SIGNALLED:
            return code
        worst, spent = max(worst, code), spent + driver.spent
    return worst


def _numbered(name: File | None, number: int) -> File | None:
    """So that one branch's review does not replace another's."""
    if name is None or number == 1 or name == "-":
        return name
    path = Path(name)
    return path.parent / f"{path.stem}-{number}{path.suffix}"
