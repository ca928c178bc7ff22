"""Events as JSON lines, for `-v`."""

import json
import time
from typing import Any, TextIO

from crossfire.domain.events import Event, to_json
from crossfire.domain.state import RunState


class JsonLog:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._said: set[str] = set()

    def tell(self, event: Event) -> None:
        if event.logged:
            fields = to_json(event)
            if event.name == "notice":  # one that was told before the run began comes again from its journal
                if fields["message"] in self._said:
                    return
                self._said.add(fields["message"])
            print(json.dumps(log_entry(event.level, fields)), file=self._stream, flush=True)

    def show(self, event: Event, state: RunState) -> None:
        self.tell(event)

    def close(self) -> None:
        pass


def log_entry(level: str, fields: dict[str, Any]) -> dict[str, Any]:
    """The time is local, since the reader is whoever sits at the terminal."""
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(fields.get("at") or time.time()))
    shown = {name: value for name, value in fields.items() if name not in ("at", "note")}
    return {"ts": stamp, "level": level, **shown}
