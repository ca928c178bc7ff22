"""The envelope of every event."""

from typing import Any, ClassVar, Literal

from crossfire.domain.record import Record

Level = Literal["INFO", "WARNING", "ERROR"]
KINDS: dict[str, type["Event"]] = {}


class Event(Record):
    name: ClassVar[str]
    level: ClassVar[Level] = "INFO"
    logged: ClassVar[bool] = True  # False for the journal's own bookkeeping, which `-v` leaves out

    at: float = 0.0  # seconds since the epoch
    note: str | None = None  # a key that keeps a resume from writing the event again

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "name" in vars(cls):
            KINDS[cls.name] = cls

    @property
    def degradation(self) -> str | None:
        """A line for the summary, if the event may have made the result worse."""
        return None


class SeatEvent(Event):
    round: int
    phase: str
    role: str
    model: str
