"""Which changed files a review need not read.

A name such as vendor/, or a line that says "generated", is a guess, and the change's author chooses it. That is enough
to save money in an ordinary review. A gate also wants the word of the project as it was before the change.
"""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from crossfire.context.code.project import is_noise
from crossfire.workspace.frozen import parents
from crossfire.workspace.git import Git

_LOCK_FILE = re.compile(
    r"(?:^|/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go(?:\.work)?\.sum"
    r"|\.terraform\.lock\.hcl|Package\.resolved|pylock\.toml)$|\.lock(?:b|file)?$"
)
_SOURCE_MAP = re.compile(r"\.(?:[cm]?js|css|ts)\.map$")
_SCRIPT_IN_SVG = re.compile(r"(?i)script|foreignObject|[\s\"'/]on[a-z]+\s*=|href\s*=\s*[\"'](?!#|data:image/)")
# Files of these kinds hold no source. Any other that cannot be read may: one NUL byte makes a script look binary.
_NO_SOURCE = """
    png jpg jpeg gif webp avif bmp ico icns tif tiff heic psd xcf ai sketch fig svg svgz glb stl blend
    ttf otf ttc woff woff2 eot mp3 wav ogg opus flac m4a aac mid mp4 m4v mov webm avi mkv
    pdf doc docx xls xlsx ppt pptx odt ods odp epub zip gz tgz bz2 xz zst 7z tar jar aar whl
    csv tsv jsonl ndjson parquet arrow avro npy npz h5 onnx safetensors db sqlite sqlite3 mo
"""
_NO_SOURCE_SUFFIXES = frozenset(f".{suffix}" for suffix in _NO_SOURCE.split())

_ATTRIBUTES = ("linguist-vendored", "linguist-generated")
_INSTALLED = ("node_modules", "bower_components", "site-packages", ".yarn")
_VENDOR_FOLDERS = ("vendor", "_vendor")
_VENDOR_LISTS = ("modules.txt", "composer/installed.json", "vendor.txt")  # of Go, Composer and pip's vendoring


class Exemptions:
    def __init__(self, declared: Callable[[], Collection[str]], *, is_gate: bool) -> None:
        """`declared` gives the paths that the project calls vendored or generated. Most changes never need it."""
        self._find_declared = declared
        self.is_gate = is_gate

    @cached_property
    def _declared(self) -> Collection[str]:
        return self._find_declared()

    def is_vendored(self, path: str) -> bool:
        return is_noise(path, "") and path in self._declared

    def is_noise(self, path: str, text: str) -> bool:
        """Whether a text that could be read is not worth it."""
        if _LOCK_FILE.search(path) or _SOURCE_MAP.search(path):
            return True
        if not self.is_gate:
            return is_noise(path.replace("/vendor/", "/"), text)  # a shop's package for its vendors has that name too
        if path.endswith(".svg") and not _SCRIPT_IN_SVG.search(text):
            return True
        return is_noise(path, text) and path in self._declared

    def may_go_unread(self, path: str) -> bool:
        """For a file that cannot be read."""
        has_no_source = PurePosixPath(path).suffix.lower() in _NO_SOURCE_SUFFIXES
        return has_no_source or bool(_LOCK_FILE.search(path) or _SOURCE_MAP.search(path)) or path in self._declared


def marked_in(git: Git, commit: str, paths: Sequence[str]) -> set[str]:
    """The paths that the commit's .gitattributes call vendored or generated."""
    return git.with_attribute(commit, _ATTRIBUTES, paths)


def installed_in(git: Git, commit: str, paths: Sequence[str]) -> set[str]:
    """The paths in a folder that a package manager had already filled at that commit."""
    signs = {path: _signs_of_installation(path) for path in paths}
    present = git.existing(commit, {sign for own in signs.values() for sign in own})
    return {path for path, own in signs.items() if not present.isdisjoint(own)}


def _signs_of_installation(path: str) -> list[str]:
    signs = []
    for folder in parents(path):
        name = folder.rpartition("/")[2]
        if name in _INSTALLED:
            signs.append(folder)
        elif name in _VENDOR_FOLDERS:
            signs += [f"{folder}/{listing}" for listing in _VENDOR_LISTS]
    return signs
