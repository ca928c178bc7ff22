"""How a request in a conversation with tools was put together.

The journal holds this beside each call. With the replies and the results, it gives the same bytes after a resume.
"""

from crossfire.domain.commands import Guidance
from crossfire.domain.record import Record

MAX_TURNS = 6  # of tool calls for one answer, unless the user gives a number
MAX_TURNS_WITH_COPY = 30  # the same, for a seat that can edit or run code


class Opening(Record):
    """What the first message was fitted to, and what it was told to say."""

    window: int
    max_tokens: int
    is_native: bool = False  # the tools are offered as functions, and not described in the prompt
    is_shorter: bool = False  # since a call has stalled
    guidance: Guidance | None = None
    complaint: str = ""
    was_cut_off: bool = False
    was_interrupted: bool = False


class Trim(Record):
    """Each number counts replies from the start of the conversation."""

    without_output: int = 0  # their tools' results are left out
    without_arguments: int = 0  # their long arguments are shortened
    as_text: int = 0  # they are retold at the end of the first message, without reasoning


class Framing(Record):
    opening: Opening
    max_tokens: int
    trim: Trim = Trim()
    turns: tuple[int, ...] = ()  # the calls, by number, whose tool calls have been carried out so far
    may_call: bool = True  # False once the seat has been told to answer
    guidance: Guidance | None = None  # all that the seat has been given
    status: str = ""  # follows the latest results: how many turns are left
    remark: str = ""  # follows that, in the user's voice: new guidance, or what was wrong with the last reply
