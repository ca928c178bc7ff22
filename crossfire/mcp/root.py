"""The folder that callers may read."""

import os
from pathlib import Path

from crossfire.domain.files import home_dir


def choose_root(named: str | None) -> Path | None:
    """None if there is no project. Desktop clients start a server in / or in the home folder, which nobody chose."""
    if named is not None:
        return Path(named).resolve()
    folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or ".").resolve()
    home = home_dir().resolve()
    # Compared as files, since one folder has several spellings where names ignore case.
    too_wide = [Path(folder.anchor), home, *home.parents]
    if any(wide.exists() and folder.samefile(wide) for wide in too_wide):
        return None
    return folder
