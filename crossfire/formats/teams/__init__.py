"""The team debate: two teams go through a sequence of rounds, and judges score each."""

from crossfire.formats.base import Format
from crossfire.formats.teams.contest import contest
from crossfire.formats.teams.options import SUMMARIZER, Match

FORMAT = Format(
    "teams",
    revision=1,
    options=Match,
    play=contest,
    roles=Match.roles,
    title=lambda match: match.topic,
    optional_roles=(SUMMARIZER,),
    groups=Match.groups,
)
