"""macOS: sandbox-exec, with a profile that denies whatever it does not list."""

import os
from dataclasses import dataclass
from pathlib import Path

from crossfire.workspace.check.sandbox.access import Access, existing

PROGRAM = "/usr/bin/sandbox-exec"

# Not all of /System: the users' folders lie below /System/Volumes/Data.
_SYSTEM = """
    /usr /bin /sbin /private/etc /private/var/db/dyld /private/var/db/timezone /private/var/select
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /System/iOSSupport
    /Library/Apple /Library/Developer /Library/Frameworks /Library/Java /Library/Perl /Library/Python /Library/Ruby
    /Library/Preferences/com.apple.dt.Xcode.plist /Applications/Xcode.app /nix/store
"""

# Loopback is the machine's own here, with the user's databases on it, so it stays closed like the rest of the network.
# The sysctl list leaves out kern.procargs2, which gives the environment of other processes.
_PROFILE = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname") (sysctl-name "kern.version")
  (sysctl-name "kern.maxfilesperproc") (sysctl-name "kern.maxproc") (sysctl-name "kern.ngroups")
  (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64") (sysctl-name "sysctl.proc_translated")
  (sysctl-name "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
"""
_READ = "(allow file-read-data file-read-xattr file-map-executable {})"
_HIDE = "(deny file-read-data file-read-xattr file-map-executable {})"
_WRITE = "(allow file-write* network-bind network-inbound network-outbound {})"  # with the Unix sockets in that folder


@dataclass(frozen=True)
class Seatbelt:
    name = "sandbox-exec"
    can_mount = False

    @property
    def system(self) -> list[Path]:
        return existing(_SYSTEM)

    def wrapper(self, access: Access) -> list[str]:
        """The last rule that matches decides. Paths are parameters, so that no name can be read as a rule."""
        rules = [(_READ if is_readable else _HIDE, path) for path, is_readable in access.rules.items()]
        if access.workspace:
            rules.append((_HIDE, access.workspace))
        for lent in access.lent:
            rules.append((_READ, lent))
            rules += [(_HIDE, path) for path in access.hidden if lent in path.parents]
        rules += [(_READ, access.scratch.base), (_WRITE, access.scratch.base)]

        profile, parameters = _PROFILE, []
        for number, (rule, path) in enumerate(rules):
            profile += rule.format(f'(subpath (param "PATH_{number}"))') + "\n"
            parameters += ["-D", f"PATH_{number}={os.path.realpath(path)}"]
        return [PROGRAM, "-p", profile, *parameters, "--"]
