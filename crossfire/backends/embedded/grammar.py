"""A JSON schema as a llama.cpp grammar whose longest reply fits the output limit.

A small model left to itself fills a list or a string until it runs out of tokens. The grammar bounds lists and
numbers. Strings are bounded by the sampler, in tokens, because a count of characters says little about tokens
outside English.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

Schema = Mapping[str, Any]

_MOST_RANKED = 5  # a list titled "ranking" names each choice once, which takes a rule for every order
_MOST_STRING_TOKENS = 64
_USEFUL_STRING_TOKENS = 24  # below this, fewer items are better than shorter ones
_STRING_SLACK_TOKENS = 2  # a string cannot be closed in the middle of a character
_SHARED_RULES = r"""
string ::= "\"" ([^"\\\x00-\x1F\x7F] | "\\" ["\\/bfnrt])* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,8})
number ::= integer ("." [0-9]{1,6})?
boolean ::= "true" | "false"
"""


@dataclass(frozen=True)
class Grammar:
    rules: str
    string_tokens: int


@dataclass(frozen=True)
class _Shape:
    """A grammar expression, with the most free strings and other tokens that a match holds."""

    rule: str
    tokens: int
    strings: int = 0


_SCALARS = {
    "string": _Shape("string", 2, strings=1),
    "integer": _Shape("integer", 10),
    "number": _Shape("number", 17),
    "boolean": _Shape("boolean", 2),
    "null": _Shape('"null"', 2),
}


def grammar_for(schema: Schema, max_tokens: int) -> Grammar:
    """Raises ValueError for a schema that is not in the strict style."""
    for items in (3, 2, 1):
        try:
            shape = _shape(schema, schema, items)
        except (KeyError, TypeError, RecursionError) as error:
            raise ValueError(f"unsupported schema ({type(error).__name__}: {error})") from None
        allowance = (max_tokens - shape.tokens) // max(1, shape.strings) - _STRING_SLACK_TOKENS
        if allowance >= _USEFUL_STRING_TOKENS:
            break
    return Grammar(f"root ::= {shape.rule}{_SHARED_RULES}", max(1, min(allowance, _MOST_STRING_TOKENS)))


def _shape(node: Schema, root: Schema, items: int) -> _Shape:
    if "$ref" in node:
        return _shape(root["$defs"][node["$ref"].removeprefix("#/$defs/")], root, items)
    if "enum" in node or "const" in node:
        return _any_of([_text(json.dumps(value, ensure_ascii=False)) for value in node.get("enum") or [node["const"]]])
    if "anyOf" in node:
        return _any_of([_shape(choice, root, items) for choice in node["anyOf"]])
    match node["type"]:
        case list(kinds):
            return _any_of([_shape({**node, "type": kind}, root, items) for kind in kinds])
        case "object":
            parts = [_text("{")]
            for number, (key, value) in enumerate(node["properties"].items()):
                parts += [_text(f"{', ' if number else ''}{json.dumps(key)}: "), _shape(value, root, items)]
            return _sequence([*parts, _text("}")])
        case "array":
            return _array(node, _shape(node["items"], root, items), items)
        case kind:
            return _SCALARS[kind]


def _array(node: Schema, item: _Shape, items: int) -> _Shape:
    if node.get("title") == "ranking" and len(choices := node["items"]["enum"]) <= _MOST_RANKED:
        return _any_of([_text(json.dumps(order)) for order in permutations(choices)])
    least = node.get("minItems", 0)
    wanted = max(items, len(node["items"].get("enum", ())))  # there may be a use for every choice
    most = max(least, min(wanted, node.get("maxItems", wanted)))
    if most == 0:
        return _text("[]")
    more = f'(", " {item.rule}){{{max(0, least - 1)},{most - 1}}}' if most > 1 else ""
    rule = f'"[" ({item.rule} {more}){"" if least else "?"} "]"'
    return _Shape(rule, 2 + most * (item.tokens + 1), most * item.strings)


def _text(text: str) -> _Shape:
    # Keys and punctuation take two or more bytes to the token.
    return _Shape(json.dumps(text, ensure_ascii=False), (len(text.encode()) + 1) // 2)


def _sequence(parts: Sequence[_Shape]) -> _Shape:
    return _Shape(" ".join(p.rule for p in parts), sum(p.tokens for p in parts), sum(p.strings for p in parts))


def _any_of(parts: Sequence[_Shape]) -> _Shape:
    rule = f"({' | '.join(p.rule for p in parts)})"
    return _Shape(rule, max(p.tokens for p in parts), max(p.strings for p in parts))
