"""The roundtable: a leader questions a table of peers, and writes the synthesis."""

from crossfire.formats.base import Format
from crossfire.formats.roundtable.meeting import roundtable
from crossfire.formats.roundtable.table import RoundtableOptions

FORMAT = Format(
    "roundtable",
    revision=1,
    options=RoundtableOptions,
    play=roundtable,
    roles=RoundtableOptions.roles,
    title=lambda table: table.question,
    groups=RoundtableOptions.groups,
)
