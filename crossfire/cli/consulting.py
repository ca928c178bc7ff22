"""Puts a run's question to the user at the terminal."""

import asyncio
import os
import sys
from contextlib import suppress

import click

from crossfire.views.words import harmless


async def read_answer(question: str) -> str | None:
    """Waits on the event loop, so that Ctrl-C and `send` still work. None if the user gives no answer."""
    loop = asyncio.get_running_loop()
    typed: asyncio.Future[bytes] = loop.create_future()

    def take() -> None:
        if not typed.done():
            typed.set_result(os.read(sys.stdin.fileno(), 65536))

    click.echo(f"\n{harmless(question)}\nYour answer (Enter for none): ", nl=False, err=True)
    try:
        loop.add_reader(sys.stdin, take)
    except NotImplementedError:
        return (await asyncio.to_thread(sys.stdin.readline)).strip() or None
    try:
        return (await typed).decode(errors="replace").strip() or None
    finally:
        with suppress(OSError):
            loop.remove_reader(sys.stdin)
