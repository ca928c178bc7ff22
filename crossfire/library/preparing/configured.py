"""The debate formats as the config alone would set them up."""

from collections import defaultdict
from typing import Any

from crossfire.config.settings import Settings
from crossfire.domain.seats import RoleSpec
from crossfire.formats.teams.options import TeamsOptions
from crossfire.library.preparing.debate import motion_of
from crossfire.library.preparing.roundtable import saved_options, table_from

ANY_TOPIC = "A topic"


def configured_castings(settings: Settings) -> dict[str, list[RoleSpec]]:
    """The roles to fill, by format. Raises UsageError for a table that its command would refuse."""
    no_flags: dict[str, Any] = defaultdict(lambda: None)
    return {
        "debate": motion_of(ANY_TOPIC, no_flags, settings.options_of("debate")).roles(),
        "teams": TeamsOptions.of({"topic": ANY_TOPIC} | settings.options_of("teams"), None).roles(),
        "roundtable": table_from(ANY_TOPIC, saved_options(settings), no_flags, settings.warnings.append).roles(),
    }
