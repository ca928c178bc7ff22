"""Every name that a user's program or config may rely on, one a line."""

import inspect
from typing import get_args

from pydantic import BaseModel

import crossfire
from crossfire import registry
from crossfire.cli import COMMANDS
from crossfire.cli import crossfire as group
from crossfire.config.schema import ConfigFile
from crossfire.domain.events import KINDS
from crossfire.mcp.server import WAIT
from crossfire.mcp.tools import TOOLS, schema_of


def surface():
    return sorted({*_flags(), *_config_keys(), *_events(), *_library(), *_mcp()})


def _flags():
    for name in COMMANDS:
        yield f"command {name}"
        for option in group.get_command(None, name).params:
            yield from (f"command {name} {flag}" for flag in option.opts + option.secondary_opts if flag[0] == "-")


def _config_keys():
    return (f"config {key}" for key in _fields(ConfigFile))


def _events():
    for name in registry.FORMATS:
        registry.load(name, "events")
    for name, kind in KINDS.items():
        yield from (f"event {name} {field}" for field in kind.model_fields)


def _library():
    yield from (f"library Outcome {field}" for field in _fields(crossfire.Outcome))
    for name in crossfire.__all__:
        yield f"library {name}"
        if hasattr(call := getattr(crossfire, name), "aio"):
            yield from (f"library {name} {keyword}" for keyword in inspect.signature(call).parameters)


def _mcp():
    yield from (f"mcp {WAIT.name} {argument}" for argument in WAIT.input_schema["properties"])
    for tool in TOOLS:
        yield from (f"mcp {tool} {argument}" for argument in schema_of(tool)["properties"])


def _fields(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        annotation.model_rebuild()
        for name, field in annotation.model_fields.items():
            yield (key := field.alias or name)
            yield from (f"{key}.{inner}" for inner in _fields(field.annotation))
    for argument in get_args(annotation):
        yield from _fields(argument)
