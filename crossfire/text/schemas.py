"""Strict JSON schemas, in the form that `response_format` takes: every field required, and no others."""

from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]
TEXT: Schema = {"type": "string"}


def closed(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def titled(title: str, /, **fields: Schema) -> Schema:
    return {"title": title, **closed(**fields)}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def one_of(*words: str) -> Schema:
    return {**TEXT, "enum": list(words)}


def with_search(schema: Schema) -> Schema:
    """A model that is held to a schema can only ask for a search inside it."""
    request = {"anyOf": [closed(query=TEXT), {"type": "null"}]}
    return titled(schema["title"], **schema["properties"], crossfire_search=request)
