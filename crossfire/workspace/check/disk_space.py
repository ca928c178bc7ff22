"""Tells a temp folder that is full from a check that fails."""

import errno
import math
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from crossfire.domain.errors import Halt, Stop

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
FULL_BYTES = 16 * 1024
TIGHT_BYTES = 1024**3  # with more than this free, a check that speaks of a full disk is testing one
_COMPLAINT = re.compile(rb"no space left on device|disk quota exceeded|disk is full|\bENOSPC\b", re.IGNORECASE)


def unusable(why: str | None) -> Halt:
    """A halt is no verdict, so a resume runs the check again."""
    folder = f"The temp folder {tempfile.tempdir}" if tempfile.tempdir else "The temp folder"
    return Halt(Stop.DISK, f"{folder} cannot hold the check: {why}. Free some space, or set TMPDIR to another folder.")


class DiskWatch:
    """Samples the free space while the check runs, since one that fails often deletes what it was writing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._least_free = math.inf

    def sample(self) -> None:
        with suppress(OSError):
            usage = shutil.disk_usage(self._folder)
            if usage.total:  # some file systems give no figures
                self._least_free = min(self._least_free, usage.free)

    def require(self, output: bytes) -> None:
        """After a check that failed. Raises Halt if it ran out of space."""
        self.sample()
        if self._least_free < (TIGHT_BYTES if _COMPLAINT.search(output) else FULL_BYTES):
            raise unusable("it is full")
        try:  # a quota or a want of inodes shows in no figure
            with tempfile.TemporaryFile(dir=self._folder.parent) as probe:
                probe.write(bytes(FULL_BYTES))
        except OSError as error:
            raise unusable(error.strerror) from None
