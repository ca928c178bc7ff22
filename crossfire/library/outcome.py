"""What a call returns."""

from crossfire.domain import results
from crossfire.domain.money import Estimate


class Outcome(results.Outcome):
    """How a run ended: the fields of `--json`, and what a command would have said on stderr."""

    run_dir: str
    estimate: Estimate | None = None  # made before the first call
    cap_to_finish: float | None = None  # after a stop at the cap: a `max_cost` that pays for the rest
    warnings: tuple[str, ...] = ()
