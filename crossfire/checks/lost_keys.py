"""The keys and list entries that a new version of a JSON or TOML file lacks."""

import json
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crossfire.text.phrases import one_line

_ENTRY = "[]"


class Setting(NamedTuple):
    keys: tuple[str, ...]  # from the top
    value: str


def settings(language: str, text: str) -> list[Setting] | None:
    """Every value that is no table or list, in order. None unless the text is JSON or TOML."""
    try:
        if language == "json":
            return list(_flattened(json.loads(text), ()))
        if language == "toml":
            return list(_flattened(tomllib.loads(text), ()))
    except (ValueError, RecursionError):
        return None
    return None


def _flattened(value: object, keys: tuple[str, ...]) -> Iterator[Setting]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _flattened(inner, (*keys, key))
    elif isinstance(value, list) and value:
        for inner in value:
            yield from _flattened(inner, (*keys, _ENTRY))
    else:
        yield Setting(keys, str(value))


def lost_keys(old: list[Setting], new: list[Setting], elsewhere: Counter[str]) -> list[str]:
    """A key may get another value, and a value another key, also `elsewhere`: among the values added to other files."""
    gone, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    new_values: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for setting in added.elements():
        new_values[setting.keys].append(setting.value)
    holders = {setting.keys[:depth] for setting in added for depth in range(len(setting.keys))}

    without_key = []
    for setting in gone.elements():
        if new_values[setting.keys]:
            new_values[setting.keys].pop()
        elif setting.keys not in holders:
            without_key.append(setting)

    renamed = Counter(value for values in new_values.values() for value in values)
    kept = {setting.keys[:depth] for setting in new for depth in range(len(setting.keys) + 1)}
    lost = []
    for setting in without_key:
        if renamed[setting.value]:
            renamed[setting.value] -= 1
        elif elsewhere[setting.value]:
            elsewhere[setting.value] -= 1
        else:
            lost.append(_described(setting, kept))
    return list(dict.fromkeys(lost))


def _described(setting: Setting, kept: set[tuple[str, ...]]) -> str:
    """By the outermost key that is gone."""
    for depth in range(1, len(setting.keys) + 1):
        if setting.keys[:depth] not in kept:
            return f"the key {_dotted(setting.keys[:depth])}"
    return f'the entry "{one_line(setting.value, 60)}" of {_dotted(setting.keys) or "the list"}'


def _dotted(keys: tuple[str, ...]) -> str:
    return one_line(".".join(key for key in keys if key != _ENTRY), 80)
