"""The part of the transcript that is in sight.

Its place is an entry and a row within it. Only entries in sight are ever drawn, so neither a long run nor a resize
costs more than one screenful.
"""

from rich.text import Text

from crossfire.views.screen.drawing import Page, draw
from crossfire.views.screen.story import Entry, Turn


class Viewport:
    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._page = Page(80, 0.0, ())
        self.height = 1
        self._frame = 0  # a running turn is drawn anew in each
        self._pin: tuple[Entry, int] | None = None  # the top row; None follows the end
        self._drawn: dict[Entry, tuple[object, list[Text]]] = {}

    @property
    def is_following(self) -> bool:
        return self._pin is None

    def visible_rows(self, entries: list[Entry], page: Page, height: int) -> list[Text]:
        self._entries = entries
        self._page = page
        self.height = max(1, height)
        self._frame += 1
        place, skipped = self._top()
        rows: list[Text] = []
        while place < len(entries) and len(rows) < self.height:
            rows += self._rows(place)[skipped : skipped + self.height]
            place += 1
            skipped = 0
        return rows[: self.height]

    def follow(self) -> None:
        self._pin = None

    def pin(self, entry: Entry) -> None:
        self._pin = (entry, 0)

    def rewind(self) -> None:
        if self._last_top() > (0, 0):
            self.pin(self._entries[0])

    def scroll(self, rows: int) -> None:
        top, last = self._moved(self._top(), rows), self._last_top()
        is_at_the_end = top >= last and (rows > 0 or self.is_following)
        self._pin = None if is_at_the_end else (self._entries[top[0]], top[1])

    def _top(self) -> tuple[int, int]:
        if self._pin is None or self._pin[0] not in self._entries:
            self._pin = None
            return self._last_top()
        place = self._entries.index(self._pin[0])
        return place, min(self._pin[1], len(self._rows(place)) - 1)

    def _last_top(self) -> tuple[int, int]:
        """The blank row that closes the last entry is left out."""
        return self._moved((len(self._entries), 0), -self.height - 1)

    def _moved(self, top: tuple[int, int], rows: int) -> tuple[int, int]:
        place, skipped = top[0], top[1] + rows
        while skipped < 0 and place > 0:
            place -= 1
            skipped += len(self._rows(place))
        while place < len(self._entries) and skipped >= len(self._rows(place)):
            skipped -= len(self._rows(place))
            place += 1
        return place, max(0, skipped)

    def _rows(self, place: int) -> list[Text]:
        entry, page = self._entries[place], self._page
        version: object = page.width
        if isinstance(entry, Turn):
            version = ("running", self._frame) if entry.is_running else (page.width, entry.revision)
        if entry not in self._drawn or self._drawn[entry][0] != version:
            self._drawn[entry] = (version, draw(entry, page))
        return self._drawn[entry][1]
