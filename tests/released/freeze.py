"""Stores what this version writes and offers, in a folder that is never changed once the version is released.

.venv/bin/python -m tests.released.freeze
"""

import json
import tempfile
from pathlib import Path

from crossfire import __version__
from tests.released.samples import COMMANDS, PROJECT, WORK, script
from tests.released.surface import surface
from tests.support.command import Crossfire
from tests.support.projects import write
from tests.support.server import Server

# The other files of a run folder are views of these.
SOURCES = ("events.jsonl", "inputs.json", ".workspace/**/*")


def succeeded(ended):
    assert ended.code == 0, ended.err
    return ended


def stored_run(crossfire, arguments):
    succeeded(crossfire(*arguments, "--run-dir", crossfire.run_dir))
    paths = sorted(path for pattern in SOURCES for path in crossfire.run_dir.glob(pattern) if path.is_file())
    stored = {
        "status": succeeded(crossfire("status", crossfire.run_dir, "--json")).json,
        "files": {str(path.relative_to(crossfire.run_dir)): path.read_text("utf-8") for path in paths},
    }
    return json.dumps(stored, indent=1).replace(str(crossfire.folder), WORK) + "\n"


def freeze(release, scratch, server):
    if release.exists():
        raise SystemExit(f"Version {release.name} is stored already. Raise __version__ first.")
    files = {"surface.txt": "".join(f"{line}\n" for line in surface())}
    for name, arguments in COMMANDS.items():
        crossfire = Crossfire(scratch / name, server)
        write(crossfire.folder / "project", PROJECT)
        files[f"runs/{name}.json"] = stored_run(crossfire, arguments)
    crossfire = Crossfire(scratch / "settings", server)
    (crossfire.folder / "crossfire.toml").unlink()
    succeeded(crossfire("init"))
    succeeded(crossfire("prices"))
    files["starter.toml"] = (crossfire.folder / "crossfire.toml").read_text("utf-8")
    files["defaults.toml"] = (Path(__file__).parents[2] / "crossfire.toml").read_text("utf-8")
    files["pricing.json"] = next(crossfire.folder.parent.rglob("pricing.json")).read_text("utf-8")
    write(release, files)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server() as stand_in:
        stand_in.script = script
        freeze(Path(__file__).with_name(__version__), Path(folder).resolve(), stand_in)
