"""A proposer against a challenger, before a judge, ending in an action plan."""

from crossfire.domain.events.debate import DEBATERS
from crossfire.formats.base import Format
from crossfire.formats.debate.motion import Motion
from crossfire.formats.debate.rounds import debate

FORMAT = Format(
    "debate",
    revision=1,
    options=Motion,
    play=debate,
    roles=Motion.roles,
    title=lambda motion: motion.topic,
    with_inputs=Motion.with_inputs,
    groups=lambda motion: {"both": DEBATERS},
)
