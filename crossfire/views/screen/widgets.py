"""The two kinds of widget on the screen."""

from collections.abc import Callable

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from crossfire.views.words import harmless


class Rows(Widget):
    """Shows rows that are laid out already, so that Textual never reads outside text as markup."""

    def __init__(self, name: str) -> None:
        super().__init__(id=name)
        self._shown: list[Strip] = []

    def show(self, rows: list[Text]) -> None:
        strips = [Strip(Segment.apply_style(row.render(self.app.console), Style())) for row in rows]
        if len(strips) != len(self._shown):
            self.styles.height = len(strips)
        if strips != self._shown:
            self._shown = strips
            self.refresh()

    def render_line(self, y: int) -> Strip:
        strip = self._shown[y] if y < len(self._shown) else Strip.blank(0)
        return strip.adjust_cell_length(self.size.width, Style()).apply_style(self.rich_style)


class CommandLine(Input):
    def __init__(self, take: Callable[[str], bool]) -> None:
        """A line that `take` refuses stays, to be mended."""
        super().__init__(select_on_focus=False)
        self._take = take

    def on_key(self, event: events.Key) -> None:
        """As bindings, these two would act late, on what was typed ahead of them too."""
        if event.key in ("enter", "ctrl+u"):
            event.stop()
            event.prevent_default()
            if event.key == "ctrl+u" or self._take(self.value):
                self.clear()

    def on_paste(self, event: events.Paste) -> None:
        """Runs before Input's own handler, which would keep only the first line."""
        event.text = harmless(" ".join(event.text.split()))
