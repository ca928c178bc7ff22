"""What the flags, and an earlier run, lay over the config."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crossfire.config.presets import Presets
from crossfire.domain.seats import Seat


@dataclass(frozen=True)
class Overrides:
    model: str | None = None
    role_models: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    local: bool = False
    max_cost: float | None = None
    max_context_tokens: int | None = None
    private: bool = False
    search: bool | None = None
    presets: Presets = field(default_factory=Presets)
    program_models: Mapping[str, str] = field(default_factory=dict)  # by program
    # The pools that `role_models` repeats from an earlier run. Their programs need be in no config.
    inherited: Mapping[str, tuple[Seat, ...]] = field(default_factory=dict)

    def inherited_programs(self, role: str) -> dict[str, Seat]:
        return {seat.address: seat for seat in self.inherited.get(role, ()) if seat.agent}
