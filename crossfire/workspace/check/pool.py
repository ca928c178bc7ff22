"""The copies of one frozen project. They are reused: each is reset to the project and its caches before it is lent."""

import posixpath
import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from crossfire.documents.readers.folders import TOOL_NAMES
from crossfire.workspace.check import caches, repository
from crossfire.workspace.check.check_setup import CheckSetup, Launch
from crossfire.workspace.check.folder import Folder, delete_folder
from crossfire.workspace.check.layout import Entry, File, Layout, Link, Read, laid_over, no_store, parent_of
from crossfire.workspace.check.process import ProcessResult, run_shell
from crossfire.workspace.check.repository import Origin
from crossfire.workspace.check.scratch import SYSTEM_TEMP, TOP, Scratch
from crossfire.workspace.check.temp_folder import TempFolder
from crossfire.workspace.frozen import Manifest

GIT_SECONDS = 30
_DISK_SHARE = 8  # a cache may take this fraction of the free space, since each copy holds it once more


@dataclass
class Copy:
    scratch: Scratch
    folder: Folder
    usual_launch: Launch
    launch: Launch  # for the changes that it holds

    def git(
        self, arguments: str, stop: threading.Event, on_output: Callable[[bytes], None] = lambda _: None
    ) -> ProcessResult:
        """Confined like any command, since the repository's settings can name programs."""
        return run_shell(
            f"git --literal-pathspecs {arguments} 2>/dev/null",
            wrapper=self.launch.wrapper,
            folder=self.scratch.copy,
            env=self.launch.env,
            limit=GIT_SECONDS,
            stop=stop,
            on_output=on_output,
        )

    def restore_mounts(self) -> None:
        """Before a further command: bubblewrap would follow a link that stood where it mounts something."""
        self.folder.update(self.scratch.mounts, no_store)

    def scan(self) -> set[str]:
        """After each command: the files and links that it made, changed or deleted, relative to the folder."""
        written = self.folder.scan()
        # bubblewrap makes mount points in the copy's /tmp, and needs them to be plain folders or absent.
        needed = {word.split("/")[2] for word in self.launch.wrapper if word.startswith("/tmp/")}
        touched = {path.split("/")[1] for path in written if path.startswith(f"{SYSTEM_TEMP}/")}
        self.folder.remove(f"{SYSTEM_TEMP}/{name}" for name in needed & touched)
        return written

    def shown(self, root: Path | None) -> dict[str, str]:
        """What stands for its paths in a command's output."""
        scratch = self.scratch
        shown = {twin: original for original, twin in scratch.moves.items()}
        shown |= {str(scratch.home): "~", str(scratch.temp): "$TMPDIR"}
        for folder in filter(None, [scratch.copy, root]):
            shown = {path: name for path, name in shown.items() if not Path(path).is_relative_to(folder)}
            shown |= {f"{folder}/": "", str(folder): "."}
        return shown


class Pool:
    """Its methods block, and may be called from several threads."""

    def __init__(
        self,
        setup: CheckSetup,
        manifest: Manifest,
        files: Mapping[str, File],
        read: Read,
        origin: Origin | None,
        git_settings: str = "",
    ) -> None:
        """`files` is the project as commands are to see it. With an `origin`, the copies are git repositories."""
        self._setup, self.manifest = setup, manifest
        self.temp = TempFolder()
        self.place = f"{TOP}/{manifest.repository.prefix}"  # of the project, in each copy's folder
        self.project: dict[str, File | Link] = dict(files)
        for path, target in manifest.links.items():
            self.project[path] = Link(posixpath.relpath(f"/{target}", f"/{parent_of(path)}"))
        self._time_ns = time.time_ns()
        self._idle: list[Copy] = []
        self._caches: Layout = {}
        self._rewritten: Collection[str] = ()  # the project's files that were changed while the caches were filled
        self.is_compiled, self.is_warm = caches.is_compiled(self.project), False
        self._repository: Layout = {}
        if origin:
            with self.temp.halting_if_full():
                self._repository = self._build_repository(read, origin, git_settings)

    @property
    def has_repository(self) -> bool:
        return bool(self._repository)

    def take(self, changes: Mapping[str, File | None], read: Read, *, with_users_caches: bool = False) -> Copy:
        """A copy with the project, these changes to it and the caches, and nothing that a command has left."""
        with suppress(IndexError):
            copy = self._idle.pop()
            try:
                copy.scan()  # only now, since a process that was being stopped may have written to the last
                return self._reset(copy, changes, read, with_users_caches)
            except OSError:  # a command has left what cannot be deleted
                delete_folder(copy.scratch.base)
        return self._reset(self._new_copy(), changes, read, with_users_caches)

    def uncover(self, copy: Copy, changed: Collection[str]) -> None:
        copy.launch = self._setup.uncovering(changed, copy.usual_launch)

    def give_back(self, copy: Copy) -> None:
        self._idle.append(copy)

    @contextmanager
    def borrowing(
        self, changes: Mapping[str, File | None], read: Read, *, with_users_caches: bool = False
    ) -> Iterator[Copy]:
        with self.temp.halting_if_full():
            copy = self.take(changes, read, with_users_caches=with_users_caches)
            try:
                yield copy
            except BaseException:
                delete_folder(copy.scratch.base)
                raise
            for folder in (copy.scratch.temp, copy.scratch.system_temp):  # they may be large, and it may idle for long
                delete_folder(folder)
            self.give_back(copy)

    def keep_caches(self, copy: Copy, written: Collection[str]) -> None:
        """After a command that no model wrote has run on the untouched project. Later copies start with its caches."""
        folder = copy.folder
        statuses = {}
        for path in caches.worth_keeping(folder.files(), written, self.place, self.project):
            status = folder.status(path)
            if status:
                statuses[path] = status
        kept: Layout = {}
        if sum(size for _, size, _ in statuses.values()) <= self._room():
            store = self.temp.new_folder()
            for number, (path, (mode, _, time_ns)) in enumerate(statuses.items()):
                saved = File(store / str(number), mode & 0o777, time_ns)
                with (
                    suppress(PermissionError),
                    folder.reading(path) as source,
                    (store / str(number)).open("wb") as target,
                ):
                    shutil.copyfileobj(source, target, 1 << 20)
                    folder.adopt(path, saved)
                    kept[path] = saved
        self._rewritten = [path for path in self.project if self.place + path in written]
        self._caches, self.is_warm = kept, True

    def close(self) -> None:
        self.temp.close()

    def _reset(self, copy: Copy, changes: Mapping[str, File | None], read: Read, with_users_caches: bool) -> Copy:
        cached = self._users_caches() if with_users_caches else self._caches
        differences: dict[str, Entry | None] = {self.place + path: self.project[path] for path in self._rewritten}
        differences |= {self.place + path: file for path, file in changes.items()}
        deleted = [path for path, entry in differences.items() if entry is None]
        differences |= dict.fromkeys(caches.bytecode_of(deleted, cached))
        layout = laid_over(copy.scratch.layout, cached) if cached else copy.scratch.layout
        copy.folder.reset(laid_over(layout, differences), read)
        self.uncover(copy, changes)
        return copy

    def _new_copy(self) -> Copy:
        scratch = Scratch(self.temp.new_folder(), self.manifest.repository.prefix)
        # A cache may name the path at which it was built. Where each copy has a path of its own, the project's files
        # must therefore look newer than the caches.
        time_ns = self._time_ns if self._setup.can_mount else time.time_ns()
        project: Layout = {
            self.place + path: File(entry.content, entry.mode, time_ns) if isinstance(entry, File) else entry
            for path, entry in self.project.items()
        }
        scratch.add_all(project | self._repository)
        launch = self._setup.prepare(scratch)
        return Copy(scratch, Folder(scratch.base), launch, launch)

    def _build_repository(self, read: Read, origin: Origin, settings: str) -> Layout:
        prefix = self.manifest.repository.prefix
        committed = {prefix + path: entry for path, entry in self.project.items()}
        layout = repository.build(self.temp.new_folder(), committed, read, origin, settings)
        if layout:
            layout[".git/info/exclude"] = repository.exclusions(
                (prefix + path for path in self.manifest.left_out), TOOL_NAMES
            )
        return {f"{TOP}/{path}": entry for path, entry in layout.items()}

    def _users_caches(self) -> Layout:
        if not self.is_compiled:
            return {}
        layout = caches.from_go(self.project, self._room())
        for target in self._setup.cargo_targets:
            assert self._setup.root
            layout |= caches.from_cargo(target, f"{self.place}{target.relative_to(self._setup.root)}", self._room())
        return layout

    def _room(self) -> int:
        return shutil.disk_usage(self.temp.path).free // _DISK_SHARE
