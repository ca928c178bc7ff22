"""The team debate: two teams go through a sequence of rounds, and judges score each."""

from crossfire.formats.base import Format
from crossfire.formats.teams.contest import contest
from crossfire.formats.teams.options import SUMMARIZER, TeamsOptions

FORMAT = Format(
    "teams",
    revision=1,
    options=TeamsOptions,
    play=contest,
    roles=TeamsOptions.roles,
    title=lambda match: match.topic,
    optional_roles=(SUMMARIZER,),
    groups=TeamsOptions.groups,
)
