"""The base of every value that is written to a run folder."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable. Unknown fields are ignored and new ones need a default, so that stored runs keep opening."""

    model_config = ConfigDict(frozen=True, defer_build=True)
