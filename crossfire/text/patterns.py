"""Regular expressions that are compiled when first used. A run begins with hundreds that it has no use for yet."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


def lazy(source: str, flags: int = 0) -> re.Pattern[str]:
    """It has a compiled pattern's methods, but is no match's `re`, and no argument for the functions of `re`."""
    return cast("re.Pattern[str]", _Lazy(source, flags))
