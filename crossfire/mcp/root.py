"""The folder that callers may read."""

import os
from pathlib import Path

from crossfire.config.settings import CONFIG_NAME
from crossfire.domain.files import home_dir


def choose_root(named: str | None) -> Path | None:
    """None if there is no project. Desktop clients start a server in / or in the home folder, which nobody chose."""
    if named is not None:
        return Path(named).resolve()
    folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or ".").resolve()
    home = home_dir().resolve()
    too_wide = [Path(folder.anchor), home]
    is_project = (folder / ".git").exists() or (folder / CONFIG_NAME).exists()
    if not is_project:  # a container may keep its home inside the project
        too_wide += home.parents
    # Compared as files, since one folder has several spellings where names ignore case.
    if any(wide.exists() and folder.samefile(wide) for wide in too_wide):
        return None
    return folder
