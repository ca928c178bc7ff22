"""Code in a real project: how the user wants it checked, and what became of one candidate's files."""

from crossfire.domain.record import Record


class WorkspaceSpec(Record):
    root: str | None = None  # absolute; without one, the check runs on the candidate's files alone
    verify: str | None = None  # a shell command
    verify_timeout: float = 600.0
    verify_jobs: int = 1
    verify_env: tuple[str, ...] = ()  # names of the variables that the check is given
    sandbox: bool = True
    allow_edit: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    apply: bool = False


class CheckRun(Record):
    """One run of the user's check."""

    command: str
    passed: bool
    exit_code: int | None  # None if it ran out of time
    seconds: float
    output: str  # the end of stdout and stderr together
    sandboxed: bool = False


class Trial(Record):
    """A reply's files, tried on a copy of the workspace. Each message names its file."""

    files: tuple[str, ...] = ()  # what it changes, relative to the workspace
    tree: str = ""  # names the changed files in the run folder; equal for equal files
    patch: str = ""  # empty without a workspace
    rejected: tuple[str, ...] = ()  # changes left out because they are protected or lie outside
    unapplied: tuple[str, ...] = ()  # changes that do not fit the files, which their author can mend
    syntax_errors: tuple[str, ...] = ()
    check: CheckRun | None = None

    @property
    def failed(self) -> bool:
        """The user's check knows better than ours whether the syntax is right."""
        return bool(self.unapplied) or (not self.check.passed if self.check else bool(self.syntax_errors))
