"""The keys and list entries that a new version of a JSON or TOML file lacks."""

import json
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crossfire.checks.renames import are_alike, shows_rename
from crossfire.text.phrases import one_line

_ENTRY = "[]"
_MOST_TRIED = 50  # new values for one old one; the bound keeps the time linear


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
        values = new_values[setting.keys]
        successor = _successor(setting, values)
        if successor is not None:
            del values[successor]
        elif setting.keys not in holders:
            without_key.append(setting)

    new_names: dict[str, list[str]] = defaultdict(list)  # by value
    for keys, values in new_values.items():
        for value in values:
            new_names[value].append(_name(keys))
    kept = {setting.keys[:depth] for setting in new for depth in range(len(setting.keys) + 1)}
    lost = []
    for setting in without_key:
        names = new_names[setting.value]
        renames = (name for name in names[:_MOST_TRIED] if shows_rename(_name(setting.keys), name, setting.value))
        new_name = next(renames, None)
        if new_name is not None:
            names.remove(new_name)
        elif elsewhere[setting.value]:
            elsewhere[setting.value] -= 1
        else:
            lost.append(_described(setting, kept))
    return list(dict.fromkeys(lost))


def _successor(setting: Setting, values: list[str]) -> int | None:
    """The place of the new value that stands in for the old. In a list of words, only a similar one does."""
    is_word_in_list = setting.keys[-1:] == (_ENTRY,) and any(map(str.isalpha, setting.value))
    for place, value in enumerate(values[:_MOST_TRIED]):
        if not is_word_in_list or are_alike(setting.value, value):
            return place
    return None


def _name(keys: tuple[str, ...]) -> str:
    return next((key for key in reversed(keys) if key != _ENTRY), "")


def _described(setting: Setting, kept: set[tuple[str, ...]]) -> str:
    """By the outermost key that is gone."""
    for depth in range(1, len(setting.keys) + 1):
        if setting.keys[:depth] not in kept:
            return f"the key {_dotted(setting.keys[:depth])}"
    return f'the entry "{one_line(setting.value, 60)}" of {_dotted(setting.keys) or "the list"}'


def _dotted(keys: tuple[str, ...]) -> str:
    return one_line(".".join(key for key in keys if key != _ENTRY), 80)
