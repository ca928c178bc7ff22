"""The Action's main step: runs `crossfire review` with the base branch's config, and writes the step summary."""

import os
import posixpath
import secrets
import subprocess
import sys
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

USUAL_CONFIG = "crossfire.toml"
SUMMARY_BYTES = 1_000_000  # GitHub drops a summary of over 1 MiB


def main() -> int:
    checkout, base = Path(os.environ["GITHUB_WORKSPACE"]), f"refs/remotes/origin/{os.environ['GITHUB_BASE_REF']}"
    if not os.environ.get("OPENROUTER_API_KEY"):
        fail("The input openrouter-api-key is empty. Add the secret that the workflow names to the repository.")
    if git(checkout, "merge-base", base, os.environ["PULL_HEAD"]) is None:
        fail("The pull request's history is not here. Run actions/checkout first, with `fetch-depth: 0`.")
    # Crossfire starts in a folder of its own, so that it finds no config or price list of the pull request's.
    folder = Path(tempfile.mkdtemp(prefix="crossfire-", dir=os.environ["RUNNER_TEMP"]))
    config, run_dir = export_config(checkout, base, folder / "config"), folder / "run"
    command = [str(Path(sys.executable).with_name("crossfire")), "review", f"--workspace={checkout}"]
    command += [f"--base={base.removeprefix('refs/remotes/')}", f"--head={os.environ['PULL_HEAD']}"]
    command += [f"--post={os.environ['PULL_NUMBER']}", f"--config={config}", f"--run-dir={run_dir}", *chosen_flags()]

    # The runner obeys lines such as `::add-mask::`, and models' words are among what is printed.
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    ended = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    findings = ended.stdout.decode(errors="replace")
    if is_on("SARIF") and findings.strip():
        (folder / "review.sarif").write_bytes(ended.stdout)
        append("GITHUB_OUTPUT", f"sarif={folder / 'review.sarif'}")
        findings = (run_dir / "review.md").read_text("utf-8")
    print(f"{findings}\n::{token}::", flush=True)

    summary = findings.encode()[:SUMMARY_BYTES].decode(errors="ignore")
    if ended.returncode not in (0, 4):
        summary += f"\n\nCrossfire ended with exit {ended.returncode}. The step's log says why."
    append("GITHUB_STEP_SUMMARY", f"## Crossfire\n\n{summary.strip()}")
    return ended.returncode


def chosen_flags() -> list[str]:
    flags = [f"--dismiss={name}" for name in given("DISMISS").split()]
    for flag, name in (("--max-cost", "MAX_COST"), ("--fail-on", "FAIL_ON"), ("--verify", "VERIFY")):
        if given(name):
            flags.append(f"{flag}={given(name)}")
    if not is_on("RUN_CODE"):
        flags.append("--no-run")
    if is_on("SARIF"):
        flags.append("--format=sarif")
    return [*flags, "--", given("FOCUS")] if given("FOCUS") else flags


def export_config(checkout: Path, base: str, folder: Path) -> Path:
    """Writes out the base branch's config, with its price list and prompts. With none, the defaults hold."""
    name = posixpath.normpath(given("CONFIG") or USUAL_CONFIG)
    text = git(checkout, "cat-file", "blob", f"{base}:{name}")
    if text is None and name != USUAL_CONFIG:
        fail("The base branch has no file at the path that the input `config` gives.")
    beside = ["pricing.json"]
    with suppress(ValueError):  # Crossfire says what is wrong with it
        beside += filter(None, [tomllib.loads((text or b"").decode("utf-8-sig")).get("prompts_dir")])
    wanted = [posixpath.normpath(posixpath.join(posixpath.dirname(name), str(path))) for path in beside]
    files = {name: text or b""}
    for path in wanted:
        listed = git(checkout, "ls-tree", "-r", "-z", "--name-only", base, "--", path) or b""
        for found in map(os.fsdecode, filter(None, listed.split(b"\0"))):
            files[found] = git(checkout, "cat-file", "blob", f"{base}:{found}") or b""
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder / name


def git(checkout: Path, *arguments: str) -> bytes | None:
    ended = subprocess.run(["git", "-C", str(checkout), *arguments], capture_output=True, check=False)
    return None if ended.returncode else ended.stdout


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name}", "").strip()


def is_on(name: str) -> bool:
    if given(name).lower() not in ("true", "false"):
        fail(f"The input {name.lower().replace('_', '-')} must be true or false.")
    return given(name).lower() == "true"


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(f"{text}\n")


def fail(message: str) -> NoReturn:
    print(f"::error title=Crossfire::{message}")
    sys.exit(2)


if __name__ == "__main__":
    sys.exit(main())
