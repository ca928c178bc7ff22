"""Bounds a reply's schema, since a small model fills a list or a string until it runs out of tokens."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

Schema = Mapping[str, Any]

_MOST_RANKED = 5  # a list titled "ranking" names each choice once, which takes a rule for every order
_LEAST, _USEFUL, _MOST = 8, 24, 64  # tokens in a string; below the second, fewer items are better than shorter ones
_CHARACTERS = 4  # to a token of English


def bounded(schema: Schema, max_tokens: int) -> Schema:
    for items in (3, 2, 1):
        tokens, strings = _longest(_bound(schema, schema, items, 0))
        allowance = (max_tokens - tokens) // max(1, strings)
        if allowance >= _USEFUL:
            break
    return _bound(schema, schema, items, max(_LEAST, min(allowance, _MOST)) * _CHARACTERS)


def _bound(node: Schema, root: Schema, items: int, characters: int) -> Schema:
    def inner(child: Schema) -> Schema:
        return _bound(child, root, items, characters)

    if "$ref" in node:
        return inner(root["$defs"][node["$ref"].removeprefix("#/$defs/")])
    if "anyOf" in node:
        return {"anyOf": list(map(inner, node["anyOf"]))}
    if "enum" in node or "const" in node:
        return node
    match node.get("type"):
        case list(kinds):
            return {"anyOf": [inner({**node, "type": kind}) for kind in kinds]}
        case "object":
            properties = {key: inner(value) for key, value in node["properties"].items()}
            return {"type": "object", "properties": properties, "required": list(properties)}
        case "array":
            choices = node["items"].get("enum", ())
            if node.get("title") == "ranking" and 0 < len(choices) <= _MOST_RANKED:
                return {"enum": list(permutations(choices))}
            wanted = max(items, len(choices))  # there may be a use for every choice
            most = max(node.get("minItems", 0), min(wanted, node.get("maxItems", wanted)))
            return {**node, "items": inner(node["items"]), "maxItems": most}
        case "string":
            return {"type": "string", "maxLength": characters}
    return node


def _longest(node: Schema) -> tuple[int, int]:
    """The most tokens outside free strings, and the most such strings."""
    if "anyOf" in node:
        tokens, strings = zip(*map(_longest, node["anyOf"]), strict=True)
        return max(tokens), max(strings)
    if "properties" in node:
        parts = list(map(_longest, node["properties"].values()))
        return 2 + sum(part[0] + 6 for part in parts), sum(part[1] for part in parts)
    if "items" in node:
        each = _longest(node["items"])
        return 2 + node["maxItems"] * (each[0] + 2), node["maxItems"] * each[1]
    return (2, 1) if "maxLength" in node else (6, 0)
