"""Prompt templates. Each sets `system`, `stable` and `turn`; a user's own come first, so all run in a sandbox."""

from collections.abc import Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from crossfire.domain.errors import UsageError
from crossfire.domain.prompts import Part

SHIPPED = Path(__file__).resolve().parents[1] / "prompts"


class Sections(NamedTuple):
    system: str
    stable: str
    turn: str


class FollowUp(NamedTuple):
    """What the engine adds to every template's values. `shared/follow-up.md` puts most of it into words."""

    guidance: Part | None = None
    is_urgent: bool = False
    small_window: bool = False
    can_search: bool = False
    searches_left: int = 0
    search_results: Sequence[Part] = ()
    replies_in_json: bool = False
    complaint: str = ""
    was_interrupted: bool = False
    was_cut_off: bool = False


class _Environment(ImmutableSandboxedEnvironment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Jinja's own is a ChainMap, and going through that takes longer than all the rest of rendering."""
        return {**self.globals, **(d or {})}


class Templates:
    def __init__(self, folders: Sequence[str]) -> None:
        self._environment = _Environment(
            loader=FileSystemLoader([*folders, SHIPPED], encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def render(self, name: str, values: Mapping[str, Any]) -> Sections:
        try:
            module = self._environment.get_template(f"{name}.md").make_module(dict(values))
        except TemplateSyntaxError as error:
            raise UsageError(f"{error.filename}, line {error.lineno}: {error.message}") from None
        except (TemplateError, ArithmeticError, TypeError, ValueError) as error:
            raise UsageError(f"The prompt template {name}.md could not be rendered: {error}") from None
        sections = Sections(*(str(getattr(module, section, "")).strip() for section in Sections._fields))
        if str(module).strip():
            raise UsageError(
                f"The prompt template {name}.md has text outside its sections. "
                "Put it between {% set system %}, {% set stable %} or {% set turn %} and {% endset %}."
            )
        return sections
