"""Finds out what a check's result means, by running it on parts of a candidate's changes."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from crossfire.context.failures import Comparison, compare
from crossfire.domain.results import CheckReport, Trial
from crossfire.text.phrases import counted, one_line
from crossfire.workspace.additions import only_adds
from crossfire.workspace.frozen import FileStore, StoredFile, Tree, label
from crossfire.workspace.project import Project

SHOWN_NAMES = 5
_DOCS = re.compile(
    r"(?i).*\.(?:md|markdown|rst|adoc)|docs?/.*\.(?:txt|html|svg|png)"
    r"|(?:.*/)?(?:readme|changelog|changes|news|license|notice|authors)(?:\.txt)?"
)
_RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+ \{\n(?:.*\n)*?\}$", re.MULTILINE)

_FAILS_WITH_ORIGINALS = (
    "The check passes with the changed tests, but fails with the original test files, and that is the output shown. "
    "It must pass with both."
)
_PROVES_NOTHING = "The pass proves nothing about the change"


@dataclass(frozen=True)
class Variants:
    whole: Tree
    with_original_tests: Tree
    without_source: Tree
    is_testable: bool  # a test could show the change
    inline_changes: list[str]  # source files in which existing tests were altered

    @classmethod
    def of(cls, tree: Tree, project: Project, store: FileStore) -> "Variants":
        protection, texts = project.protection, project.texts(tree)
        hiding = protection.could_hide_failures({path: new or "" for path, (_, new) in texts.items()})
        tests = {path: stored for path, stored in tree.items() if not protection.is_source(path)}
        source, inline_changes = [path for path in tree if path not in tests], []
        for path in [path for path in source if path.endswith(".rs") and protection.runs_tests]:
            (old, new), stored = texts[path], tree[path]
            (old_code, old_tests), (new_code, new_tests) = _split_rust(old or ""), _split_rust(new or "")
            if not only_adds(old_tests, new_tests):
                inline_changes.append(path)
            if old is not None and stored and old_tests != new_tests:
                if old_code == new_code:
                    tests[path] = stored
                    source.remove(path)
                else:
                    tests[path] = StoredFile(store.put(f"{old_code}\n\n{new_tests}\n".encode()), stored.mode)
        is_testable = protection.runs_tests and not all(map(_DOCS.fullmatch, source))
        originals = {path: stored for path, stored in tree.items() if path not in hiding}
        return cls(tree, originals, tests, is_testable, inline_changes)


def _split_rust(text: str) -> tuple[str, str]:
    """A file's code, and its modules of tests as rustfmt lays them out."""
    return _RUST_TESTS.sub("", text).strip(), "\n".join(_RUST_TESTS.findall(text))


class Proof:
    def __init__(self, trial: Trial, variants: Variants, check: Callable[[Tree], Awaitable[CheckReport]]) -> None:
        """`check` runs once for equal trees."""
        self._trial, self._variants, self._check = trial, variants, check

    async def settle(self, *, proves: bool) -> Trial:
        """The trial with its check, and what that means."""
        variants = self._variants
        check = await self._check(variants.whole)
        has_test_changes = variants.with_original_tests != variants.whole
        if not check.passed:
            return await self._failed(check, [], may_hide=has_test_changes)
        original = await self._check(variants.with_original_tests)
        if not original.passed and not _only_lacks_tests(original):
            return await self._failed(original, [_FAILS_WITH_ORIGINALS], may_hide=False)
        return await self._passed(check) if proves else self._trial.model_copy(update={"check": check.run()})

    async def _failed(self, check: CheckReport, notes: list[str], *, may_hide: bool) -> Trial:
        found = compare(await self._check({}), check) if check.failures.names else None
        if found:
            notes += _comparison_notes(found, is_whole=check.exit_code is not None and not check.failures.is_cut_short)
            if found.gone and may_hide:
                notes.append("That is with the changed tests. The original ones are run only after a pass.")
        return self._trial.model_copy(
            update={
                "check": check.run(proves_change=False),
                "check_notes": tuple(notes),
                "new_failures": len(found.new) if found else 0,
                "gone_failures": len(found.gone) if found else 0,
            }
        )

    async def _passed(self, check: CheckReport) -> Trial:
        variants = self._variants
        without = await self._check(variants.without_source)
        baseline = await self._check({})
        if variants.without_source == variants.whole:
            doubt = "it changes only tests, or the check itself"
        elif without.passed:
            doubt = "the check also passes without the changes to the source"
        elif without.exit_code is None and baseline.exit_code is not None:
            doubt = "without the changes to the source, the check ran out of time"
        else:
            doubt = ""
        found = compare(baseline, check)
        notes = [
            f"{_PROVES_NOTHING}: {doubt}." if doubt else "The pass depends on the change: without it, the check fails."
        ]
        notes += _comparison_notes(found, is_whole=True) if found else []
        notes += [f"It alters tests inside {label(path)}, which are not protected." for path in variants.inline_changes]
        return self._trial.model_copy(
            update={
                "check": check.run(proves_change=not doubt),
                "check_notes": tuple(notes),
                "wants_test": without.passed and variants.is_testable,
            }
        )


def _only_lacks_tests(check: CheckReport) -> bool:
    """Such a check can pass only with the new tests, and none of the old ones has failed."""
    failures = check.failures
    return failures.lacks_tests and check.exit_code is not None and not (failures.names or failures.is_cut_short)


def _comparison_notes(found: Comparison, *, is_whole: bool) -> list[str]:
    groups = (
        (found.new, "{} new with this change"),
        (found.unsure, "{} that the check on the untouched workspace may not have reached"),
        (found.gone, "{} of the untouched workspace gone"),
        (found.unchanged, "{} unchanged from the untouched workspace"),
    )
    notes = [f"{words.format(counted(len(names), 'failure'))}: {_listed(names)}." for names, words in groups if names]
    if found.unchanged and not found.new and not found.unsure:
        notes.append(
            "No failure is new: all that the check still names failed before the change too."
            if is_whole
            else "The check stopped early, so there may be other failures."
        )
    return notes


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - SHOWN_NAMES
    listed = "; ".join(one_line(name).rstrip(".") for name in names[:SHOWN_NAMES])
    return f"{listed}; and {rest:,} more" if rest > 0 else listed
