import pytest

from crossfire.views.tables import columns, with_prose

SEATS = [
    ["Role", "Model", "Window", "Cost"],
    ["generator", "ash/brief", "200,000", "$0.10"],
    ["generator", "a-vendor/with-a-long-name", "8,192", "$12.00"],
    ["judge", "elm/critic", "16,000", "unknown"],
]


@pytest.mark.parametrize("first", [0, 1])
def test_a_table_fits_any_width_and_loses_nothing(first):
    rows = [row[first:] for row in SEATS]
    for width in range(28, 70):
        lines = columns(rows, 2 - first, width)
        assert max(map(len, lines)) <= width
        assert all(cell in "".join(lines) for row in rows[1:] for cell in row)
    assert len(lines) == len(rows)


def test_cells_are_never_markup_and_stay_on_their_line():
    rows = [["Name", "N"], ["[bold]a[/] :smile:", "1"], ["two\nlines\x1b[2J", "22"]]
    assert columns(rows, 1) == ["Name                 N", "[bold]a[/] :smile:   1", "two lines\ufffd[2J       22"]


def test_wide_and_combining_characters_keep_the_columns_straight():
    rows = [["Name", "N"], ["潮汐", "1"], ["cafe\u0301", "2"]]
    assert columns(rows, 1) == ["Name  N", "潮汐  1", "cafe\u0301  2"]


def test_a_row_in_a_pipe_is_one_plain_line_whatever_the_environment_says(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "dumb")
    name = "long " * 100
    assert columns([["Name", "N"], [name, "1"]], 1)[1] == f"{name}  1"


def test_prose_is_cut_by_the_columns_that_it_takes_or_goes_under_its_row():
    rows = [["Run", "State", "Task"], ["runs/a", "finished", "潮" * 40]]
    assert with_prose(rows, 50)[1] == f"runs/a  finished  {'潮' * 15}…"
    assert with_prose(rows, 20)[1:] == ["runs/a  finished", f"  {'潮' * 8}…"]
