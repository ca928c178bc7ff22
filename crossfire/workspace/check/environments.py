"""Python environments. An editable install names the workspace by its full path, and so would test the original."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crossfire.workspace.check.layout import Directory, Link, copy_of
from crossfire.workspace.check.scratch import Scratch, children

_POINTERS = ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py", "_*_editable*.py", "direct_url.json")
_FULL_PATH = re.compile(r"""(?m)^/[^\n\0]*|(?<=')/[^'\n\0]*|(?<=")/[^"\n\0]*""")
_LONGEST_SCRIPT = 256 * 1024


def is_virtual(folder: Path) -> bool:
    return os.path.lexists(folder / "pyvenv.cfg")


def venvs_of(paths: Iterable[Path]) -> list[Path]:
    """The virtual environments that these programs or `bin` folders belong to."""
    return list(dict.fromkeys(folder for path in paths for folder in path.parents[:2] if is_virtual(folder)))


def site_folders(prefix: Path) -> list[Path]:
    return sorted(prefix.glob("lib/*/site-packages"))


def names_for(root: Path, sites: Iterable[Path]) -> set[str]:
    """What editable installs call the workspace, which may be a path through a link. Empty if none leads there."""
    named = _pointed_at(sites)
    return {str(folder) for path in named for folder in (path, *path.parents) if os.path.realpath(folder) == str(root)}


def base_interpreters(environments: Iterable[Path]) -> Iterator[Path]:
    """For those that were made with copies of the interpreter, and so have no link to it."""
    for environment in environments:
        for folder in re.findall(r"^home = (/.*)$", _text(environment / "pyvenv.cfg"), re.MULTILINE):
            yield from Path(folder).glob("python*")


def activation_scripts(environments: Iterable[Path]) -> list[Path]:
    """People add the variables of their project to these."""
    return [script for folder in environments for script in folder.glob("bin/*[aA]ctivate*")]


def editable_sources(sites: Iterable[Path]) -> Iterator[Path]:
    """The Python code outside these folders that their packages lead to."""
    for path in _pointed_at(sites):
        module = Path(f"{path}.py")  # an import hook names a lone module without its suffix
        if os.path.isfile(module):  # noqa: PTH113 - never raises
            yield module
        elif _holds_python(path):
            yield path


def _pointed_at(sites: Iterable[Path]) -> set[Path]:
    pointers = (path for site in sites for path in children(site) if _is_pointer(path))
    return {Path(found) for path in pointers for found in _FULL_PATH.findall(_text(path))}


def _holds_python(path: Path) -> bool:
    with suppress(OSError):
        if path.is_dir():
            is_source_folder = path.name == "src" and (path.parent / "pyproject.toml").exists()
            return is_source_folder or any(path.glob("*.py")) or any(path.glob("*/__init__.py"))
        return path.suffix == ".py"
    return False


def mirror(original: Path, place: Path, scratch: Scratch) -> None:
    """A twin of a virtual environment: packages are linked, and what names the workspace is rewritten."""
    sites = site_folders(original)
    rebuilt = {original / "bin", *sites, *(folder for site in sites for folder in site.parents[:2])}
    # An installer that removes the project's own record must not reach the user's.
    rebuilt |= {path.parent for site in sites for path in site.glob("*.dist-info/direct_url.json")}

    def rebuild(folder: Path, twin: Path) -> None:
        scratch.add(twin, Directory())
        for path in children(folder):
            if path.is_symlink() and (folder.name == "bin" or path.name == "lib64"):
                scratch.add(twin / path.name, Link(scratch.translate(str(path.readlink()))))
            elif path in rebuilt:
                rebuild(path, twin / path.name)
            elif path.is_file() and (folder == original or _is_pointer(path) or _is_script(path)):
                content = os.fsencode(scratch.translate(os.fsdecode(path.read_bytes())))
                scratch.add(twin / path.name, copy_of(path)._replace(content=content))
            elif path.name != "__pycache__":
                scratch.add(twin / path.name, Link(str(path)))

    rebuild(original, place)


def stray_install(sites: Iterable[Path], root: Path) -> str | None:
    """The project's name, if it is installed in such a way that importing it does not read the workspace."""
    with suppress(ValueError, LookupError, TypeError):
        settings = tomllib.loads(_text(root / "pyproject.toml"))
        name = str((settings.get("project") or settings["tool"]["poetry"])["name"])
        for site in sites:
            for record in site.glob("*.dist-info"):
                if _normal(record.name.partition("-")[0]) == _normal(name):
                    return None if _is_editable_from(record, root) or names_for(root, [site]) else name
    return None


def _is_editable_from(record: Path, root: Path) -> bool:
    origin = json.loads(_text(record / "direct_url.json") or "{}")
    source = Path(unquote(urlsplit(origin.get("url", "")).path))
    return bool(origin.get("dir_info", {}).get("editable")) and source.resolve().is_relative_to(root)


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _is_pointer(path: Path) -> bool:
    return path.suffix in (".pth", ".egg-link", ".py", ".json") and any(map(path.match, _POINTERS))


def _is_script(path: Path) -> bool:
    return path.parent.name == "bin" and path.stat().st_size <= _LONGEST_SCRIPT and b"\0" not in path.read_bytes()


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
