import json
import random
import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.context import GAP, Corpus, shorten
from crossfire.domain.spec import Document
from crossfire.text.tokens import cautious_count as count

WORDS = ["the", "of", "and", "council", "harbour", "report", "agreed", "street", "plan", "winter", "road", "market"]
NAMES = ["Alder", "Birch", "Cedar", "Dunlin", "Egret", "Fulmar"]
FACTS = [f"The budget of project {name} was {4100 + n} euros." for n, name in enumerate(NAMES)]
QUESTION = f"What were the budgets of {', '.join(NAMES)}?"


def paragraphs(number=300, facts=()):
    rng = random.Random(1)
    made = [" ".join(" ".join(rng.choices(WORDS, k=12)).capitalize() + "." for _ in range(6)) for _ in range(number)]
    for n, fact in enumerate(facts):
        place = int((n + 0.5) * number / len(facts))
        made[place] = made[place].replace(". ", f". {fact} ", 1)
    return made


def prose(number=300, facts=()):
    return "\n\n".join(paragraphs(number, facts))


def corpus(text, name="notes.md"):
    return Corpus([Document(name=name, text=text)], count)


def test_the_whole_is_quoted_without_counting():
    whole = Corpus([Document(name="a", text="one"), Document(name="b", text="</document>")], None).whole
    assert whole.text == '<document name="a">\none\n</document>\n\n<document-2 name="b">\n</document>\n</document-2>'
    assert (whole.tokens, whole.is_whole, whole.complete) == (None, True, {"a", "b"})


def test_the_whole_is_counted_once_and_extracts_are_cached():
    counted = []
    subject = Corpus([Document(name="a", text=prose())], lambda text: counted.append(text) or count(text))
    assert subject.extract("x", subject.tokens) is subject.whole
    assert subject.extract("x", 500) is subject.extract("x", 500)
    assert not subject.extract("x", subject.tokens - 1).is_whole
    assert counted.count(subject.whole.text) == 1


@pytest.mark.parametrize("budget", [400, 3000])
@pytest.mark.parametrize(
    "lay_out",
    [
        lambda made: "\n\n".join(textwrap.fill(paragraph, 72) for paragraph in made),
        lambda made: "\n\n".join(p if n % 8 else f"## Part {n}\n\n{p}" for n, p in enumerate(made)),
        " ".join,
        lambda made: json.dumps([{"note": paragraph} for paragraph in made]),
    ],
    ids=["wrapped", "markdown", "one line", "json"],
)
def test_every_fact_asked_about_is_kept_and_the_budget_is_filled(lay_out, budget):
    extract = corpus(lay_out(paragraphs(facts=FACTS))).extract(QUESTION, budget)
    assert [fact for fact in FACTS if fact not in " ".join(extract.text.split())] == []
    assert 0.9 * budget <= extract.tokens <= budget
    assert extract.text.startswith('<document name="notes.md" extract="true">\n')
    assert extract.complete == set()


def test_a_much_discussed_subject_does_not_crowd_out_another():
    loud = [f"Alder Quay, Alder Quay and its dredging, item {n}." for n in range(60)]
    quiet = [f"Birch had visitor {n}." for n in range(70)]
    text = corpus(prose(400, loud + quiet)).extract("Compare the dredging of Alder Quay with Birch", 1500).text
    assert "Birch had" in text
    assert "Alder Quay" in text


@pytest.mark.parametrize(
    ("fact", "task"),
    [
        ("They were negotiating the policies.", "negotiation policy"),
        ("Call parseInvoiceHeader first.", "invoice headers"),
        ("Le café ferme.", "CAFE"),
        ("Стоимость проекта выросла.", "проект"),
        ("灯塔的预算是四千元。", "灯塔预算是多少？"),
    ],
)
def test_other_forms_of_a_word_match(fact, task):
    assert fact in corpus(prose(facts=["Other.", fact, "Other.", "Other."])).extract(task, 200).text


def test_text_without_spaces_is_cut_at_its_sentences():
    text = "委员会今天开会讨论道路问题。" * 900 + "灯塔的预算是四千元。" + "委员会今天开会讨论道路问题。" * 700
    kept = shorten(text, 300, count, "灯塔预算")
    assert "灯塔的预算是四千元。" in kept
    assert all(line == GAP or line.endswith("。") for line in kept.split("\n"))


@pytest.mark.parametrize("task", ["", "Summarize this report in 200 words.", "Tell me about Zanzibar."])
def test_a_task_that_names_nothing_samples_evenly(task):
    text = "\n\n".join(f"N{n}x {paragraph}" for n, paragraph in enumerate(paragraphs(400)))
    kept = [int(n) for n in re.findall(r"N(\d+)x", corpus(text).extract(task, 5000).text)]
    assert (kept[0], kept[-1]) == (0, 399)
    assert all(3 <= sum(n // 50 == eighth for n in kept) <= 8 for eighth in range(8))


@pytest.mark.parametrize("task", ["Summarize the Alder report.", "Fasse den Bericht über Alder zusammen.", "Alder"])
def test_matches_in_prose_leave_part_of_the_budget_to_the_rest_of_the_text(task):
    text = "\n\n".join(f"N{n}x {'Alder. ' if n < 100 else ''}{p}" for n, p in enumerate(paragraphs(400)))
    kept = [int(n) for n in re.findall(r"N(\d+)x", corpus(text).extract(task, 5000).text)]
    assert {n // 100 for n in kept} == {0, 1, 2, 3}
    assert sum(n < 100 for n in kept) > len(kept) * 0.6


def test_a_passage_keeps_its_heading_and_its_page():
    made = paragraphs(facts=FACTS[:1])
    text = "\n\n".join(
        f"[page {n // 4 + 1}]\n" * (n % 4 == 0) + f"## Part {n}\n\n" * (n % 40 == 0) + p for n, p in enumerate(made)
    )
    before = corpus(text, "a.pdf").extract("Alder", 300).text.partition(FACTS[0])[0]
    assert re.findall(r"\[page \d+\]", before)[-1] == "[page 38]"
    assert re.findall(r"## .*", before)[-1] == "## Part 120"


@pytest.mark.parametrize(
    ("name", "header", "row"), [("t.csv", "id,town", "{},{}"), ("t.md", "| id | town |\n|---|---|", "| {} | {} |")]
)
def test_rows_keep_their_header(name, header, row):
    rows = [row.format(n, "Leith" if n == 1234 else "Hull") for n in range(3000)]
    text = corpus("\n".join([header, *rows]), name).extract("Leith", 150).text
    assert f"\n{header}\n" in text
    assert f"\n{rows[1234]}\n" in text


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.py", '# Why.\n@cached\ndef NAME(\n    rows,\n):\n    """One.\n\nTwo."""\n\n    return rows'),
        ("stdin", "def NAME(rows):\n    total = 0\n\n    return total"),
        ("a.c", "/* Why. */\nstatic int NAME(int n)\n{\n\tn++;\n\nout:\n\treturn n;\n}"),
        ("a.c", "Ledger *NAME(int n,\n\tint m)\n{\n\tn++;\n\n\treturn n;\n}"),
        ("a.go", "func (l *Ledger) NAME(n int) int {\n\tn++\n\n\treturn n\n}"),
        ("a.js", "api.NAME = function (n) {\n  n++;\n\n  return n;\n};"),
    ],
)
def test_the_named_definition_is_kept_whole_ahead_of_its_callers(name, template):
    functions = [template.replace("NAME", f"step_{n}") for n in range(500)]
    functions[::9] = [f.replace("return", "return settle_invoice(settle_invoice) +") for f in functions[::9]]
    functions[301] = template.replace("NAME", "settle_invoice")
    assert functions[301] in corpus("\n\n".join(functions), name).extract("Fix settleInvoice.", 200).text


def test_a_method_keeps_its_class_and_a_long_one_is_kept_whole():
    methods = [f"    def step_{n}(self):\n        return {n}\n" for n in range(900)]
    methods[400] = "    def settle(self):\n" + "".join(f"        self.total += {n}\n" for n in range(300))
    text = corpus("import re\n\nclass Ledger:\n" + "\n".join(methods), "a.py").extract("Fix settle", 4000).text
    assert methods[400] in text
    assert "\nclass Ledger:\n" in text


def test_a_file_is_found_by_its_name_among_thousands():
    documents = [Document(name=f"src/part{n}.py", text=f"value = {n}\n") for n in range(3000)]
    documents[1717] = Document(name="src/billing.py", text="rate = 3\n")
    extract = Corpus(documents, count).extract("Review the billing module", 200)
    assert '<document name="src/billing.py">\nrate = 3\n\n</document>' in extract.text
    assert extract.complete == set(re.findall(r'name="(.*?)"', extract.text))


def test_a_pinned_document_is_whole_if_it_fits_at_all():
    essay = Document(name="essay", text=prose(10), pinned=True)
    subject = Corpus([Document(name="notes", text=prose(facts=FACTS)), essay], count)
    exact = Corpus([essay], count)
    assert subject.extract(QUESTION, exact.tokens).text == exact.whole.text
    assert subject.extract(QUESTION, exact.tokens + 500).complete == {"essay"}
    assert subject.extract(QUESTION, exact.tokens - 1).complete == set()


def test_a_short_document_is_not_lost_beside_a_long_one():
    documents = [Document(name="long", text=prose(facts=FACTS * 20)), Document(name="style", text="Be terse.")]
    assert Corpus(documents, count).extract(QUESTION, 1000).complete == {"style"}


def test_padding_does_not_push_out_the_text():
    assert shorten("First." + "\n" * 50_000 + "Last.", 50, count) == f"First.\n{GAP}\nLast."


def test_a_further_extract_holds_only_new_passages_that_bear_on_the_draft():
    subject = corpus(prose(facts=["Alder sank.", "Birch floats.", "Cedar burned."]))
    first = subject.extract("Alder", 200)
    further = subject.further("The council agreed that Alder sank and Cedar burned.", 400, first)
    assert [fact in further for fact in ("Alder sank.", "Birch floats.", "Cedar burned.")] == [False, False, True]
    assert subject.further("The council agreed on Zanzibar.", 400, first) == ""
    assert subject.further("Cedar burned.", 400, subject.whole) == ""


PIECES = [
    "\n",
    "\n\n",
    " ",
    "    ",
    "# Head\n",
    "[page 2]\n",
    "```\n",
    "def f(x):\n",
    "}",
    "{",
    '"""',
    "Alder ",
    "灯塔。",
]
PIECES += ["One more sentence. ", "x" * 300, "</document>", "| a |\n|---|\n", "\r\n", "===\n", "\ud800"]
TEXTS = st.lists(
    st.tuples(st.sampled_from(PIECES) | st.text(max_size=9).filter(lambda text: "…" not in text), st.integers(1, 30)),
    max_size=25,
).map(lambda runs: "".join(piece * times for piece, times in runs))
# With the last two, a text can count for more than the sum of its pieces.
COUNTS = st.sampled_from([count, len, lambda text: len(text) // 7, lambda text: len(text) ** 2 // 3000])
BUDGETS = st.integers(0, 60) | st.integers(0, 2000)
QUERIES = st.sampled_from(["", "Alder f", "灯塔", "summary of one sentence"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from(["md", "py", "csv", "x"]), TEXTS, st.booleans()), max_size=4),
    BUDGETS,
    COUNTS,
    QUERIES,
)
def test_an_extract_never_exceeds_its_budget(files, budget, counter, query):
    documents = [
        Document.model_construct(name=f"{n}.{kind}", text=text, pinned=pinned)
        for n, (kind, text, pinned) in enumerate(files)
    ]
    subject = Corpus(documents, counter)
    extract = subject.extract(query, budget)
    assert counter(extract.text) <= budget
    assert extract.is_whole or extract.tokens == counter(extract.text)
    assert counter(subject.further("Alder sentence 灯塔", budget, extract)) <= budget
    for document in documents:
        assert (document.name in extract.complete) == (f'name="{document.name}">\n{document.text}\n' in extract.text)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(TEXTS, BUDGETS, COUNTS, QUERIES)
def test_shortened_text_fits_and_is_verbatim_with_a_mark_at_every_gap(text, budget, counter, query):
    kept = shorten(text, budget, counter, query)
    assert counter(kept) <= budget
    if counter(text) <= budget:
        assert kept == text
    elif kept:
        assert text.lstrip().startswith(kept.partition(GAP)[0].strip())
        at = 0
        for run in kept.split(GAP):
            at = text.index(run.strip(), at) + len(run.strip())
        assert text.rstrip().endswith(kept.rpartition(GAP)[2].strip())
