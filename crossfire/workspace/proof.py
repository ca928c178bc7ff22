"""Finds out what a check's result means, by running it on parts of a candidate's changes."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from crossfire.context.failures import Comparison, compare, fails_as_before
from crossfire.domain.results import CheckReport, Trial
from crossfire.edits.groups import DoesNotApply
from crossfire.text.phrases import counted, one_line
from crossfire.workspace.frozen import StoredFile, Tree, label
from crossfire.workspace.project import Project, Rejected
from crossfire.workspace.steps import Steps

SHOWN_NAMES = 5
_DOCS = re.compile(
    r"(?i).*\.(?:md|markdown|rst|adoc)|docs?/.*\.(?:txt|html|svg|png)"
    r"|(?:.*/)?(?:readme|changelog|changes|news|license|notice|authors)(?:\.txt)?"
)

_FAILS_WITH_ORIGINALS = (
    "The check passes with the changed tests, but fails with the original test files, and that is the output shown. "
    "It must pass with both."
)
_DIFFERS_WITH_ORIGINALS = (
    "Nothing new fails with the changed tests, but that does not hold with the original test files, "
    "and that is the output shown."
)
_ONLY_TESTS = "it changes only tests, or the check itself"
_NOTHING_NEW = "No failure is new: all that the check still names failed before the change too."
_MAY_HIDE = "The check may have left out steps or tests, or an old failure reads differently, so more may be wrong."


@dataclass(frozen=True)
class Variants:
    whole: Tree
    with_original_tests: Tree
    without_source: Tree
    is_testable: bool  # a test could show the change
    inline_changes: list[str]  # source files in which existing tests were altered, as --allow-edit lets them be

    @classmethod
    def of(cls, tree: Tree, project: Project) -> "Variants":
        protection, texts = project.protection, project.texts(tree)
        hiding = protection.could_hide_failures({path: new or "" for path, (_, new) in texts.items()})
        originals = {path: stored for path, stored in tree.items() if path not in hiding}
        for path in hiding:
            (old, new), stored = texts[path], tree[path]
            if old and new and stored:
                _put(originals, project, path, protection.older_tests(path, old, new), stored.mode)
        tests = {path: stored for path, stored in tree.items() if not protection.is_source(path)}
        source, inline_changes = [path for path in tree if path not in tests], []
        for path in list(source):
            (old, new), stored = texts[path], tree[path]
            inline = protection.inline_tests(path, old, new)
            if inline and not inline.are_kept:
                inline_changes.append(path)
            if not (inline and stored):
                continue
            only_tests = inline.without_source()
            if only_tests.split() == (new or "").split():
                tests[path] = stored
                source.remove(path)
            elif only_tests != old:
                _put(tests, project, path, only_tests, stored.mode)
            restored = inline.with_original_tests()
            if restored != new and not protection.is_allowed(path):
                _put(originals, project, path, restored, stored.mode)
        is_testable = protection.runs_tests and not all(map(_DOCS.fullmatch, source))
        return cls(tree, originals, tests, is_testable, inline_changes)


def _put(tree: Tree, project: Project, path: str, text: str, mode: int) -> None:
    if text == project.text_of(path):
        tree.pop(path, None)
        return
    with suppress(Rejected, DoesNotApply):  # it is made of two texts that could be saved so
        tree[path] = StoredFile(project.store.put(project.encoded(path, text)), mode)


class Proof:
    def __init__(
        self, trial: Trial, variants: Variants, steps: Steps, check: Callable[[Tree], Awaitable[CheckReport]]
    ) -> None:
        """`check` runs once for equal trees."""
        self._trial, self._variants, self._steps, self._check = trial, variants, steps, check

    async def settle(self, *, proves: bool) -> Trial:
        """The trial with its check, and what that means."""
        variants = self._variants
        check = await self._check(variants.whole)
        if not check.passed and not await self._has_only_old_failures(check):
            return await self._failed(check, [], may_hide=variants.with_original_tests != variants.whole)
        original = await self._check(variants.with_original_tests)
        if check.passed:
            if not original.passed and not _only_lacks_tests(original):
                return await self._failed(original, [_FAILS_WITH_ORIGINALS], may_hide=False)
            return await self._passed(check) if proves else self._trial.model_copy(update={"check": check.run()})
        if not original.passed and not await self._has_only_old_failures(original):
            return await self._failed(original, [_DIFFERS_WITH_ORIGINALS], may_hide=False)
        return await self._failed_as_before(check, original, proves=proves)

    async def _has_only_old_failures(self, check: CheckReport) -> bool:
        tools = {tool for tool, _, _ in check.failures.names}
        return self._steps.ends_with(tools) and fails_as_before(await self._check({}), check)

    async def _failed(self, check: CheckReport, notes: list[str], *, may_hide: bool) -> Trial:
        found = compare(await self._check({}), check) if check.failures.names else None
        if found:
            notes += _comparison_notes(found)
            if found.unchanged and not found.new and not found.unsure:
                notes.append(await self._certainty(check))
            if found.gone and may_hide:
                notes.append("That is with the changed tests. The original ones are run only if nothing new fails.")
        return self._trial.model_copy(
            update={
                "check": check.run(proves_change=False),
                "check_notes": tuple(notes),
                "new_failures": len(found.new) if found else 0,
                "gone_failures": len(found.gone) if found else 0,
            }
        )

    async def _certainty(self, check: CheckReport) -> str:
        """For a check that names no new failure."""
        if check.exit_code is None or check.failures.is_cut_short:
            return "The check stopped early, so there may be other failures."
        return _NOTHING_NEW if await self._has_only_old_failures(check) else _MAY_HIDE

    async def _failed_as_before(self, check: CheckReport, original: CheckReport, *, proves: bool) -> Trial:
        baseline = await self._check({})
        found, with_originals = compare(baseline, check), compare(baseline, original)
        assert found
        assert with_originals
        # An added test may have switched a failing one off.
        really_gone = set(with_originals.gone)
        found = found._replace(gone=[name for name in found.gone if name in really_gone])
        notes = [*_comparison_notes(found), _NOTHING_NEW]
        update = {"has_only_old_failures": True, "gone_failures": len(found.gone)}
        if not proves:
            return self._trial.model_copy(update={**update, "check": check.run(), "check_notes": tuple(notes)})
        doubt = await self._doubt_beside_old_failures(check, has_fixed=bool(found.gone))
        if doubt:
            notes.append(f"The check proves nothing about the change: {doubt}.")
        elif not found.gone:
            notes.append("An added test depends on the change: without it, that test fails.")
        return self._trial.model_copy(
            update={
                **update,
                "check": check.run(proves_change=not doubt),
                "check_notes": (*notes, *self._inline_notes()),
                "wants_test": bool(doubt) and self._variants.is_testable,
            }
        )

    async def _doubt_beside_old_failures(self, check: CheckReport, *, has_fixed: bool) -> str:
        variants = self._variants
        if variants.without_source == variants.whole:
            return _ONLY_TESTS
        if has_fixed:
            return ""
        without = await self._check(variants.without_source)
        if without.exit_code is None:
            return "without the changes to the source, the check ran out of time"
        if set(without.failures.names) - set(check.failures.names) - set((await self._check({})).failures.names):
            return ""
        return "no more tests fail without the changes to the source"

    async def _passed(self, check: CheckReport) -> Trial:
        variants = self._variants
        without = await self._check(variants.without_source)
        baseline = await self._check({})
        if variants.without_source == variants.whole:
            doubt = _ONLY_TESTS
        elif without.passed:
            doubt = "the check also passes without the changes to the source"
        elif without.exit_code is None and baseline.exit_code is not None:
            doubt = "without the changes to the source, the check ran out of time"
        else:
            doubt = ""
        found = compare(baseline, check)
        notes = ["The pass depends on the change: without it, the check fails."]
        if doubt:
            notes = [f"The pass proves nothing about the change: {doubt}."]
        notes += _comparison_notes(found) if found else []
        return self._trial.model_copy(
            update={
                "check": check.run(proves_change=not doubt),
                "check_notes": (*notes, *self._inline_notes()),
                "wants_test": without.passed and variants.is_testable,
            }
        )

    def _inline_notes(self) -> list[str]:
        paths = self._variants.inline_changes
        return [f"It alters tests inside {label(path)}, as --allow-edit lets it." for path in paths]


def _only_lacks_tests(check: CheckReport) -> bool:
    """Such a check can pass only with the new tests, and none of the old ones has failed."""
    failures = check.failures
    return failures.lacks_tests and check.exit_code is not None and not (failures.names or failures.is_cut_short)


def _comparison_notes(found: Comparison) -> list[str]:
    groups = (
        (found.new, "{} new with this change"),
        (found.unsure, "{} that the check on the untouched workspace may not have reached"),
        (found.gone, "{} of the untouched workspace gone"),
        (found.unchanged, "{} unchanged from the untouched workspace"),
    )
    return [f"{words.format(counted(len(names), 'failure'))}: {_listed(names)}." for names, words in groups if names]


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - SHOWN_NAMES
    listed = "; ".join(one_line(name).rstrip(".") for name in names[:SHOWN_NAMES])
    return f"{listed}; and {rest:,} more" if rest > 0 else listed
