"""Measures compression on the running Python's own library and reference text. See docs/benchmarks.md.

    python scripts/bench_compression.py [FILE ...]

With files, compares the estimated token counts of each with the real one instead.
"""

import ast
import random
import resource
import statistics
import sys
import sysconfig
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from pydoc_data.topics import topics

from crossfire.backends.tokenizer import Tokenizer
from crossfire.context import Corpus
from crossfire.domain.spec import Document
from crossfire.text.tokens import cautious_count, rough_count

TOKENIZER = Tokenizer(download=False)
REFERENCE = "\n".join(topics.values())
TASK = "Fix the bug in _handle_long_word, and explain when the finally clause runs."


def library(size: int) -> list[Document]:
    root = Path(sysconfig.get_path("stdlib"))
    documents = []
    for path in sorted(root.rglob("*.py")):
        name = path.relative_to(root).as_posix()
        if size > 0 and "site-packages" not in name and "test" not in name:
            documents.append(Document(name=name, text=path.read_text("utf-8", "replace")))
            size -= len(documents[-1].text)
    return documents


def material(kind: str, size: int) -> list[Document]:
    rng = random.Random(1)
    if kind == "source":
        return library(size)
    if kind == "prose":
        text = (REFERENCE * (1 + size // len(REFERENCE)))[:size]
    elif kind == "Han":
        text = "".join(rng.choices([*map(chr, range(0x4E00, 0x5A00)), *"。" * 100], k=size // 3))
    else:
        text = "\n".join(",".join(str(rng.randrange(10**6, 10**7)) for _ in range(8)) for _ in range(size // 64))
    return [Document(name="data.csv" if kind == "numbers" else "text.md", text=text)]


def speed(kind: str, megabytes: int) -> str:
    documents = material(kind, megabytes * 10**6)
    corpus = Corpus(documents, TOKENIZER.count)
    draft = max((document.text for document in documents), key=len)[5000:13000]
    TOKENIZER.count("")
    marks = [time.process_time()]
    first = corpus.extract(TASK, 100_000)
    marks.append(time.process_time())
    corpus.extract(TASK, 30_000)
    marks.append(time.process_time())
    corpus.further(draft, 2000, first)
    marks.append(time.process_time())
    seconds = " | ".join(f"{marks[n + 1] - marks[n]:.2f} s" for n in range(3))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (10**6 if sys.platform == "darwin" else 1000)
    return f"| {kind}, {megabytes} MB | {seconds} | {peak:.0f} MB | {(first.tokens or 0) / 100_000:.1%} |"


def facts_kept() -> None:
    """Twenty sentences are planted in real prose, and the task names their subjects."""
    rng = random.Random(2)
    names = ["".join(rng.choices("bdfgklmnprstv", k=3)).title() + "ora" for _ in range(20)]
    facts = [f"The budget of project {name} was {rng.randrange(9999)} euros." for name in names]
    paragraphs = REFERENCE.split("\n\n")
    for fact in facts:
        paragraphs[rng.randrange(len(paragraphs))] += f" {fact}"
    corpus = Corpus([Document(name="text.md", text="\n\n".join(paragraphs))], TOKENIZER.count)
    for budget in (1000, 2000, 8000):
        text = corpus.extract(f"What was the budget of each project: {', '.join(names)}?", budget).text
        print(f"{sum(fact in text for fact in facts)} of 20 facts in {budget} of {corpus.tokens} tokens")


def functions_kept() -> None:
    """The task names a function and its file; Python's own parser says where the function ends."""
    documents = library(10**7)
    corpus = Corpus(documents, TOKENIZER.count)
    rng = random.Random(3)
    kept = asked = 0
    for document in rng.sample(documents, 200):
        functions = [node for node in ast.walk(ast.parse(document.text)) if isinstance(node, ast.FunctionDef)]
        if functions:
            function = rng.choice(functions)
            text = corpus.extract(f"Fix the bug in {function.name} in {document.name}.", 8000).text
            if ast.get_source_segment(document.text, function) in text:
                kept += 1
            asked += 1
    print(f"{kept} of {asked} named functions whole in 8000 of {corpus.tokens} tokens, {len(documents)} files")


def estimates(name: str, text: str) -> None:
    pieces = [text[at : at + 2000] for at in range(0, max(1, len(text) - 2000), max(2000, len(text) // 200))]
    real = [max(1, TOKENIZER.count(piece)) for piece in pieces]
    rough = [rough_count(piece) / count for piece, count in zip(pieces, real, strict=True)]
    cautious = [cautious_count(piece) / count for piece, count in zip(pieces, real, strict=True)]
    print(f"| {name} | {statistics.median(rough):.2f} | {statistics.median(cautious):.2f} | {min(cautious):.2f} |")


def main() -> None:
    TOKENIZER.count("")
    if TOKENIZER.estimated:
        sys.exit("The cl100k_base vocabulary is not cached. Make one real run, or set TIKTOKEN_CACHE_DIR.")
    if sys.argv[1:]:
        print("| File | Rough, median | Cautious, median | Cautious, lowest |")
        for path in map(Path, sys.argv[1:]):
            estimates(path.name, path.read_text("utf-8", "replace"))
        return
    print("| Input | First extract | Another budget | Further extract | Peak memory | Budget filled |")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # a process each, for its peak memory
        for kind in ("prose", "source", "Han", "numbers"):
            for megabytes in (1, 10):
                print(pool.submit(speed, kind, megabytes).result(), flush=True)
    facts_kept()
    functions_kept()


if __name__ == "__main__":
    main()
