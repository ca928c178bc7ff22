"""Joins the fragments of a reply's tool calls, and of the reasoning that must go back with them."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from crossfire.domain.messages import Reasoning, ToolCall

CALL_EXTRAS = ("extra_content", "provider_specific_fields")  # where Google and LiteLLM put a call's signature
BLOCK_LISTS = ("reasoning_details", "thinking_blocks")  # OpenRouter's and LiteLLM's
PLAIN_REASONING = ("reasoning_content", "reasoning")
TEXT_OF_BLOCK = {"reasoning.text": "text", "reasoning.summary": "summary", "thinking": "thinking"}  # by its type


def storable(text: str) -> str:
    """An emoji's two halves can come in two chunks, and a lone half could not be stored."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _storable_fields(fields: dict[str, Any]) -> Any:
    return json.loads(storable(json.dumps(fields, ensure_ascii=False)))


def is_object(arguments: str) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        written = next((piece for piece in reversed(self.pieces) if piece.strip()), "")
        return written.rstrip().endswith("}") and is_object("".join(self.pieces))

    def is_followed_by(self, call_id: str, name: str, piece: str) -> bool:
        """Whether a fragment with this call's index begins another. Some servers give every call the index 0."""
        if not name or not self.name:
            return False
        has_new_id = bool(call_id and self.id and call_id != self.id)
        if name != self.name:
            return has_new_id or bool(self.pieces)  # otherwise it is the rest of the name
        return piece.lstrip()[:1] in ("", "{") and (has_new_id or self.is_whole)

    def repeats(self, other: "_Call") -> bool:
        """Some servers end a call by sending its name, or all of it, once more."""
        if self.name != other.name or self.id not in ("", other.id):
            return False
        if not self.pieces:
            return bool(other.pieces)
        return bool(self.id) and "".join(self.pieces) == "".join(other.pieces)

    def arguments(self) -> str:
        text = storable("".join(self.pieces)).strip() or "{}"
        if not is_object(text):
            return text
        unescaped = json.dumps(json.loads(text), ensure_ascii=False)  # an escape can stand for a lone half too
        return text if storable(unescaped) == unescaped else storable(unescaped)


class CallJoiner:
    def __init__(self, turn: int) -> None:
        """`turn` differs for each reply of one conversation, and so do the ids that are made from it."""
        self._turn = turn
        self._calls: list[_Call] = []
        self._by_index: dict[int, _Call] = {}
        self._by_id: dict[str, _Call] = {}

    def add(self, fragment: Mapping[str, Any], *, is_whole: bool) -> str:
        """Returns what the model wrote for it."""
        function = fragment["function"] if isinstance(fragment.get("function"), dict) else {}
        call_id, name = storable(str(fragment.get("id") or "")), str(function.get("name") or "")
        arguments = function.get("arguments") or ""
        piece = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        index = fragment["index"] if isinstance(fragment.get("index"), int) else None
        call = None if is_whole else self._open_call(index, call_id)
        if call is None or call.is_followed_by(call_id, name, piece):
            call = _Call()
            self._calls.append(call)
        if index is not None:
            self._by_index[index] = call
        if call_id and not call.id:
            call.id, self._by_id[call_id] = call_id, call
        if name != call.name:
            call.name += name
        if call.pieces == ["{}"] and piece.startswith("{"):  # a placeholder, from a gateway to Claude
            call.pieces.clear()
        if piece:
            call.pieces.append(piece)
        call.extras |= {key: fragment[key] for key in CALL_EXTRAS if fragment.get(key)}
        return name + piece

    def _open_call(self, index: int | None, call_id: str) -> _Call | None:
        if index is not None:
            return self._by_index.get(index)
        return self._by_id.get(call_id) or (self._calls[-1] if self._calls else None)

    def joined(self) -> tuple[tuple[ToolCall, ...], dict[str, dict[str, Any]]]:
        """The calls, each with an id of its own, and the fields that must go back with them."""
        calls: dict[str, ToolCall] = {}
        extras = {}
        previous = None
        for position, call in enumerate(self._calls):
            if not call.name or (previous and call.repeats(previous)):
                continue
            call_id = call.id if call.id and call.id not in calls else self._made_id(position)
            name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64]  # any other would be refused when it goes back
            calls[call_id] = ToolCall(id=call_id, name=name, arguments=call.arguments())
            if call.extras:
                extras[call_id] = _storable_fields(call.extras)
            previous = call
        return tuple(calls.values()), extras

    def _made_id(self, position: int) -> str:
        """Nine letters and digits, the only form that Mistral's templates take."""
        return hashlib.sha256(f"{self._turn}/{position}".encode()).hexdigest()[:9]


@dataclass
class _Block:
    fields: dict[str, Any]
    pieces: list[str] = field(default_factory=list)

    def goes_on_in(self, fragment: Mapping[str, Any]) -> bool:
        """Encrypted blocks come whole, and a signature ends a block."""
        kind = str(fragment.get("type"))
        if kind not in TEXT_OF_BLOCK or kind != self.fields.get("type") or self.fields.get("signature"):
            return False
        return not (fragment.get("id") and self.fields.get("id")) or fragment["id"] == self.fields["id"]

    def add(self, fragment: Mapping[str, Any]) -> None:
        self.fields |= {key: value for key, value in fragment.items() if value or key not in self.fields}
        piece = fragment.get(TEXT_OF_BLOCK.get(str(fragment.get("type")), ""))
        # A gateway may send the whole text once more with the signature.
        if isinstance(piece, str) and not (fragment.get("signature") and piece == "".join(self.pieces)):
            self.pieces.append(piece)

    def joined(self) -> dict[str, Any]:
        if not self.pieces:
            return self.fields
        return self.fields | {TEXT_OF_BLOCK[self.fields["type"]]: "".join(self.pieces)}


class ReasoningJoiner:
    """A signature covers a whole block, so fragments that went back apart would be refused."""

    def __init__(self) -> None:
        self._blocks: dict[str, list[_Block]] = {}
        self._latest: dict[tuple[str, str], _Block] = {}  # by list and index
        self._plain: dict[str, list[str]] = {}

    def add(self, message: Mapping[str, Any], *, is_whole: bool) -> None:
        for name in BLOCK_LISTS:
            for fragment in objects_in(message.get(name)):
                place = (name, str(fragment.get("index")))
                block = self._latest.get(place)
                if is_whole or block is None or not block.goes_on_in(fragment):
                    block = self._latest[place] = _Block({})
                    self._blocks.setdefault(name, []).append(block)
                block.add(fragment)
        for name in PLAIN_REASONING:
            if message.get(name) and isinstance(message[name], str):
                self._plain.setdefault(name, []).append(message[name])

    def joined(self, of_calls: dict[str, dict[str, Any]]) -> Reasoning | None:
        fields: dict[str, Any] = {name: "".join(pieces) for name, pieces in self._plain.items()}
        fields |= {name: [block.joined() for block in blocks] for name, blocks in self._blocks.items()}
        if "reasoning_details" in fields:
            fields.pop("reasoning", None)  # the same text again
        return Reasoning(fields=_storable_fields(fields), of_calls=of_calls) if fields or of_calls else None


def objects_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
