"""Swaps files into a folder, all or none, whatever signal comes.

Only the main thread can hold a signal back. Any other runs this file as a program, which outlives its caller if need
be. So it imports only the standard library.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

Plan = dict[str, tuple[str, int] | None]  # from a path to the file with its content, and its mode; None deletes

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


class NotRestored(Exception):
    """With the file's path and the reason."""


@contextmanager
def signals_held() -> Iterator[list[int]]:
    """Yields those that have come, and delivers them at the end. Off the main thread it holds none."""
    caught: list[int] = []
    try:
        with ExitStack() as handlers:
            for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
                handler = signal.getsignal(number)
                if handler not in (None, signal.SIG_IGN):
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda number, _: caught.append(number))
            yield caught
    finally:
        for number in dict.fromkeys(caught):
            signal.raise_signal(number)


def executable(mode: int) -> int:
    """For the owner, and for whoever may read the file."""
    return mode | 0o100 | (mode & 0o044) >> 2


def swap_in(root: Path, plan: Plan) -> None:
    """Raises OSError with the folder as it was, or NotRestored."""
    has_python = Path(sys.executable or "").name.lower().startswith(("python", "pypy"))  # an embedded one has none
    if threading.current_thread() is threading.main_thread() or not has_python:
        with signals_held():
            _write_all(root, plan)
        return
    command, order = [sys.executable, "-I", "-S", __file__], json.dumps([str(root), plan]).encode()
    done = subprocess.run(command, input=order, stdout=subprocess.PIPE, start_new_session=True, check=False)
    if done.stdout:
        is_restored, *details = json.loads(done.stdout)
        raise OSError(*details) if is_restored else NotRestored(*details)
    if done.returncode:
        raise NotRestored(str(root), f"the process that writes the files ended with {done.returncode}")


def _write_all(root: Path, plan: Plan) -> None:
    """All that takes space is written first, so that swapping the files in, and back, needs only renames."""
    with ExitStack() as undo:
        with ExitStack() as scratch, ExitStack() as swaps:
            staged = [_stage(root, path, source, scratch, undo) for path, source in plan.items()]
            for target, draft, backup in staged:
                if backup:
                    swaps.callback(_restore, backup, target)
                else:
                    swaps.callback(target.unlink, missing_ok=True)
                if draft:
                    draft.replace(target)
                else:
                    target.unlink()
            swaps.pop_all()
        undo.pop_all()
    for path in (path for path, source in plan.items() if not source):
        with suppress(OSError):  # as git does, remove the folders that a deletion leaves empty
            for folder in PurePosixPath(path).parents[:-1]:
                (root / folder).rmdir()


def _stage(
    root: Path, path: str, source: tuple[str, int] | None, scratch: ExitStack, undo: ExitStack
) -> tuple[Path, Path | None, Path | None]:
    target, draft, backup = root / path, None, None
    for folder in (root / step for step in reversed(PurePosixPath(path).parents[:-1])):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(folder.rmdir)
    if target.exists():
        backup = _beside(target, scratch)
        shutil.copy2(target, backup)
    if source:
        content, mode = source
        draft = _beside(target, scratch)
        draft.touch(0o600 if backup else 0o777 if mode & 0o100 else 0o666, exist_ok=False)  # less the umask
        draft.write_bytes(Path(content).read_bytes())
        if backup:
            shutil.copymode(target, draft)
            if mode & 0o100:
                draft.chmod(executable(draft.stat().st_mode))
    return target, draft, backup


def _beside(target: Path, scratch: ExitStack) -> Path:
    path = target.with_name(f".crossfire-{os.urandom(6).hex()}.tmp")
    scratch.callback(path.unlink, missing_ok=True)
    return path


def _restore(backup: Path, target: Path) -> None:
    try:
        is_as_it_was = target.exists() and target.stat().st_mode == backup.stat().st_mode
        if not is_as_it_was or target.read_bytes() != backup.read_bytes():
            backup.replace(target)
    except OSError as error:
        raise NotRestored(str(target), error.strerror) from None


def _serve() -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    try:
        root, plan = json.load(sys.stdin)
    except ValueError:  # the caller ended before it had said everything
        sys.exit(1)
    try:
        _write_all(Path(root), plan)
    except OSError as error:
        print(json.dumps([True, error.errno, error.strerror, error.filename and str(error.filename)]))
    except NotRestored as error:
        print(json.dumps([False, *error.args]))


if __name__ == "__main__":
    _serve()
