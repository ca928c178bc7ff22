"""New paths that were probably meant to be an existing file's."""

import re
from collections.abc import Collection

from crossfire.workspace.frozen import parents

# Projects have many of each, so one more is no surprise.
_COMMON = re.compile(
    r"__init__\.py|conftest\.py|readme\.\w+|index\.\w+|mod\.rs|makefile|dockerfile|licen[cs]e.*|cmakelists\.txt|\..*"
    r"|package\.json|tsconfig\.json|pyproject\.toml|cargo\.toml|requirements\.txt",
    re.IGNORECASE,
)
_TRAILER = re.compile(r"(?::\d[\d:-]*|#L\d.*|\s.*|[,;:.}\])*`'\"]+)$")


class Lookalikes:
    def __init__(self, files: Collection[str], task: str, workspace_name: str) -> None:
        self._files, self._task, self._prefixes = files, task, ("a", "b", workspace_name)
        self._folders = {parent for path in files for parent in parents(path)}
        self._by_name: dict[str, list[str]] = {}
        for path in files:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)

    def of(self, path: str) -> list[str]:
        """The files whose path this is: less its folder, with a folder too many, or with something stuck to it."""
        bare = _TRAILER.sub("", path).lstrip("`*'\"")
        if bare in self._files:
            return [bare]
        name = path.rpartition("/")[2]
        namesakes = self._by_name.get(name, [])
        longer = [other for other in namesakes if other.endswith(f"/{path}")]
        if _COMMON.fullmatch(name) and "/" not in path:
            is_alone = len(longer) == 1 and name.startswith("index")
            longer = [other for other in longer if other in self._task or is_alone]
        top, _, rest = path.partition("/")
        is_extra = top not in self._folders and (top in self._prefixes or "/" in rest) and path not in self._task
        return longer or [other for other in namesakes if other == rest and is_extra]
