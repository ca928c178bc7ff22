from crossfire.domain.errors import UsageError
from crossfire.formats.debate.request import DebateRequest, DebateSeats
from crossfire.formats.refine.request import LoopModels, RefineRequest
from crossfire.formats.review.request import ReviewRequest
from crossfire.formats.roundtable.request import RoundtableModels, RoundtableRequest
from crossfire.formats.teams.request import TeamsModels, TeamsRequest
from crossfire.library import Call, Outcome
from crossfire.request import ResumeRequest

__version__: str
__all__ = ["Outcome", "UsageError", "debate", "resume", "review", "roundtable", "run", "teams"]

class _Resume(LoopModels, DebateSeats, TeamsModels, RoundtableModels, ResumeRequest): ...

run = Call("run", RefineRequest)
review = Call("review", ReviewRequest)
debate = Call("debate", DebateRequest)
teams = Call("teams", TeamsRequest)
roundtable = Call("roundtable", RoundtableRequest)
resume = Call("resume", _Resume)
