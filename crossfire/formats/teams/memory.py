"""What is remembered of earlier rounds: the latest word for word, and a summary of the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crossfire.domain.seats import Seat
from crossfire.formats.teams.rounds import Round
from crossfire.text.tokens import rough_count

SPEECH_TOKENS, SUMMARY_TOKENS = 400, 600
MOST_HISTORY = 16_000  # tokens, however large the windows: every call of every round pays for them


def room_for_history(seats: Iterable[Seat]) -> int:
    """All seats share one memory, so the smallest window decides. Its other half is for the round under way."""
    return min(MOST_HISTORY, *((seat.window - seat.max_output) // 2 for seat in seats))


@dataclass
class Memory:
    room: int
    summary: str = ""
    through: int = 0  # the last round that the summary covers

    def verbatim(self, rounds: Sequence[Round]) -> Sequence[Round]:
        return rounds[self.through :]

    def overflow(self, rounds: Sequence[Round]) -> Sequence[Round]:
        """The rounds to fold into the summary now. Never the last: its points and questions are yet to be answered."""
        verbatim = self.verbatim(rounds)
        # A short speech counts as a usual one, so that the estimate's stand-ins bring on the summaries too.
        size = sum(max(SPEECH_TOKENS, rough_count(speech.text)) for held in verbatim for speech in held.speeches)
        return verbatim[:-1] if size + rough_count(self.summary) > self.room else ()
