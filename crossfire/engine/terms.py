"""The terms on which one model is called for one step, and what a run has learnt about its models."""

from dataclasses import dataclass, field

from crossfire.domain.seats import Seat

MORE_ROOM = 4  # a cut reply is asked for again with this many times the room
REST = 120.0  # seconds for which a model that kept failing goes to the back of every hand


@dataclass
class CallSettings:
    seat: Seat
    window: int
    max_tokens: int
    plain: bool = False
    interrupted: bool = False
    stalled: bool = False
    widened: bool = False
    lowered: bool = False  # to what the account can afford

    @property
    def most_tokens(self) -> int:
        """The longest reply that can be asked for."""
        return max(self.max_tokens, min(self.seat.output_ceiling or self.window, self.window // 2))

    def widen(self) -> bool:
        """Makes more room for the reply, once, if the model has any."""
        if self.widened or self.max_tokens >= self.most_tokens:
            return False
        self.max_tokens, self.widened = min(self.max_tokens * MORE_ROOM, self.most_tokens), True
        return True


@dataclass
class LearnedLimits:
    """Saves paying for the same mistake in every round. A resume starts afresh."""

    windows: dict[str, int] = field(default_factory=dict)
    plain: set[str] = field(default_factory=set)
    reply_room: dict[tuple[str, str], int] = field(default_factory=dict)  # by address and role
    resting_until: dict[str, float] = field(default_factory=dict)

    def settings(self, seat: Seat, role: str) -> CallSettings:
        window = self.windows.get(seat.address, seat.window)
        max_tokens = self.reply_room.get((seat.address, role), seat.max_output)
        if window < seat.window:
            max_tokens = min(max_tokens, window // 2)
        return CallSettings(seat, window, max_tokens, plain=seat.address in self.plain)
