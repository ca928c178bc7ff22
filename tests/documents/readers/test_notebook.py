import json

import pytest

from tests.documents.readers.samples import Read, write

OUTPUTS = [
    {"output_type": "stream", "text": ["10%\r100%\n"]},
    {"output_type": "display_data", "data": {"image/png": "UElDVFVSRQ==", "text/plain": ["<Figure>"]}},
    {"output_type": "display_data", "data": {"text/html": "<b>High</b>", "text/plain": "<HTML object>"}},
    {"output_type": "error", "ename": "KeyError", "traceback": ["\x1b[31mKeyError\x1b[0m: 'ebb'"]},
]
CELLS = [
    {"cell_type": "markdown", "source": ["# Marées\n", "![map](data:image/png;base64,UElDVFVSRQ==)"]},
    {"cell_type": "code", "source": "plot('```')", "outputs": OUTPUTS},
]
NOTEBOOK = json.dumps({"cells": CELLS, "metadata": {"language_info": {"name": "python"}}}, ensure_ascii=False)


@pytest.mark.parametrize(("name", "encoding"), [("a.ipynb", "utf-8"), ("a.ipynb", "utf-16"), ("piped", "utf-8-sig")])
def test_cells_and_outputs_are_read_without_pictures(name, encoding):
    read = Read(write(name, NOTEBOOK.encode(encoding)), keep_html=True)
    assert read.text == (
        "[cell 1]\n# Marées\n![map](left-out)\n\n[cell 2]\n````python\nplot('```')\n````\n\n"
        "[output]\n```\n100%\n[image]\n**High**\nKeyError: 'ebb'\n```\n"
    )
    assert read.warnings == [f"{name} has pictures, which models do not see: cell 1, cell 2."]


def test_a_broken_notebook_is_read_as_text_without_pictures():
    read = Read(write("a.ipynb", f"<<<<<<< HEAD\n{NOTEBOOK}"))
    assert "plot(" in read.text
    assert "UElD" not in read.text
    assert "not a valid notebook" in read.warnings[0]
