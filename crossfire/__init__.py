"""Crossfire gets a better answer out of many language models than out of one. See `crossfire docs library`."""

__version__ = "0.1.0"
__all__ = ["Outcome", "UsageError", "debate", "resume", "roundtable", "run", "teams"]

TYPE_CHECKING = False  # type checkers go by the name, and `typing` is slow to import
if TYPE_CHECKING:
    from crossfire.domain.errors import UsageError
    from crossfire.library.calls import debate, resume, roundtable, run, teams
    from crossfire.library.outcome import Outcome
else:

    def __getattr__(name):
        """Loads the library at its first use, so that the command's `--help` does not pay for it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        home = {"UsageError": "domain.errors", "Outcome": "library.outcome"}.get(name, "library.calls")
        return getattr(import_module(f"{__name__}.{home}"), name)

    def __dir__():
        return [*__all__, "__version__"]
