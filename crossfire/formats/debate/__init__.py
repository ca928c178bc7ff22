"""A proposer against a challenger, before a judge, ending in an action plan."""

from crossfire.domain.events.debate import DEBATERS
from crossfire.formats.base import Format
from crossfire.formats.debate.motion import DebateOptions
from crossfire.formats.debate.rounds import debate

FORMAT = Format(
    "debate",
    revision=1,
    options=DebateOptions,
    play=debate,
    roles=DebateOptions.roles,
    title=lambda motion: motion.topic,
    with_inputs=DebateOptions.with_inputs,
    groups=lambda motion: {"both": DEBATERS},
)
