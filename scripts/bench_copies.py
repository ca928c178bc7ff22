"""Measures what the copies add to a check and to a model's command. See docs/benchmarks.md.

    python scripts/bench_copies.py check PROJECT COMMAND FILE LINE
    python scripts/bench_copies.py run

`check` runs COMMAND in PROJECT by hand too, with LINE added to FILE for as long as that takes. In LINE, {n} stands for
a number that differs each time. Add --no-sandbox to either.
"""

import argparse
import asyncio
import statistics
import subprocess
import tempfile
import time
from collections.abc import Awaitable
from contextlib import closing
from pathlib import Path

from crossfire.domain.results import WorkspaceSpec
from crossfire.text.masks import Masks
from crossfire.workspace import Snapshot
from crossfire.workspace.check import Checker, Files, Shell
from crossfire.workspace.frozen import FileStore, StoredFile, Tree

FILES = 20_000
PAIRS = 5
CALLS = 15


def freeze(root: Path, run_dir: Path) -> FileStore:
    Snapshot.take(root, warn=print, say=print).freeze(run_dir)
    return FileStore(run_dir)


async def timed(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


def by_hand(root: Path, command: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, shell=True, cwd=root, check=True, capture_output=True)
    return time.perf_counter() - started


async def second_check(spec: WorkspaceSpec, run_dir: Path, name: str, line: str) -> None:
    root, command = Path(spec.root or ""), spec.verify or ""
    file = root / name
    original = file.read_bytes()
    by_hand(root, command)
    store = freeze(root, run_dir)
    manifest = store.manifest()

    async def check(tree: Tree) -> None:
        report = await checker.run(Files.of(store, manifest, tree))
        if not report.passed:
            raise SystemExit(f"The check fails:\n{report.output}")

    theirs, ours = [], []
    with closing(Checker(spec)) as checker:
        print(f"The first check: {await timed(check({})):.2f} s")
        for _ in range(PAIRS):
            edited = original + f"{line}\n".replace("{n}", str(time.time_ns() % 10**9)).encode()
            try:
                file.write_bytes(edited)
                theirs.append(by_hand(root, command))
            finally:
                file.write_bytes(original)
            ours.append(await timed(check({name: StoredFile(store.put(edited), manifest.files[name].mode)})))
    hand, checked = statistics.median(theirs), statistics.median(ours)
    print(f"After an edit: {checked:.2f} s; by hand {hand:.2f} s; target at most {hand * 1.2 + 1:.2f} s")


async def one_call(folder: Path, *, sandbox: bool) -> None:
    root = folder / "project"
    for number in range(FILES):
        path = root / f"package_{number // 400}/part_{number // 20}/module_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"def rate_{number}_{n}(zones):\n    return zones * {n}\n\n\n" for n in range(40)))
    store = freeze(root, folder / "run")
    manifest = store.manifest()
    copies = [await timed(asyncio.to_thread(store.fill, folder / f"copy-{n}", manifest, {})) for n in range(3)]
    fresh = statistics.median(copies)
    print(f"A fresh copy: {fresh:.2f} s")

    def edit(number: int) -> Tree:
        return {"package_0/part_0/module_0.py": StoredFile(store.put(b"RATE = %d\n" % number), 0o644)}

    with closing(Shell(WorkspaceSpec(root=str(root), sandbox=sandbox), store, Masks())) as shell:
        print(f"The run's first command: {await timed(shell.run('writer', {}, 'true')):.2f} s")
        calls = [await timed(shell.run("writer", edit(n), f"echo {n} > note")) for n in range(CALLS)]
        await shell.release("writer")
        repros = [await timed(shell.reproduce(edit(n), f"echo {n} > note")) for n in range(CALLS)]
    for name, times in (("A call of `run`", calls), ("A repro", repros)):
        print(f"{name}: {statistics.median(times):.3f} s, {statistics.median(times) / fresh:.1%} of a fresh copy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["check", "run"])
    parser.add_argument("details", nargs="*")
    parser.add_argument("--no-sandbox", action="store_true")
    options = parser.parse_args()
    if len(options.details) != (4 if options.measure == "check" else 0):
        parser.error("`check` takes PROJECT COMMAND FILE LINE, and `run` takes nothing")
    with tempfile.TemporaryDirectory(prefix="crossfire-bench-") as folder:
        if options.measure == "run":
            asyncio.run(one_call(Path(folder), sandbox=not options.no_sandbox))
        else:
            project, command, name, line = options.details
            spec = WorkspaceSpec(root=str(Path(project).resolve()), verify=command, sandbox=not options.no_sandbox)
            asyncio.run(second_check(spec, Path(folder), name, line))


if __name__ == "__main__":
    main()
