import pytest

from crossfire.domain.errors import Truncated, Unreadable
from crossfire.replies.work import change_work, read_work, without_tags

XML = "<work>\n  <work-title>Ferry Song</work-title>\n</work>"


@pytest.mark.parametrize(
    ("reply", "text", "note"),
    [
        ("<work>\nDer Text.\n</work>", "Der Text.", ""),
        ("Oto tekst: <work>Tekst.</work> Gotowe.", "Tekst.", "Oto tekst:\n\nGotowe."),
        ("<WORK>\r\n    indented\r\n</Work >", "    indented", ""),
        ("```xml\n<work>\n正文。\n</work>\n```", "正文。", ""),
        ("It is in <work> tags, as asked.\n<work>\nText.\n</work>", "Text.", "It is in <work> tags, as asked."),
        ("<work>\nText.\n</work>\nI closed it with `</work>`.", "Text.", "I closed it with `</work>`."),
        (f"<work>\n```xml path=a.xml\n{XML}\n{XML}\n```\n</work>", f"```xml path=a.xml\n{XML}\n{XML}\n```", ""),
        ("<work>\nText.\n</work>\nIn <work> and </work>", "Text.", "In <work> and </work>"),
        ("<work>Text.</work> In <work> and </work>.", "Text.", "In <work> and </work>."),
        ("<work>\n```python\nx = 1\n</work>", "```python\nx = 1", ""),
    ],
)
def test_the_work_and_the_note(reply, text, note):
    work = read_work(reply)
    assert (work.text, work.note, work.is_tagged, work.declares_cut) == (text, note, True, False)


@pytest.mark.parametrize(
    "reply",
    [
        "Here is the text:\n\nA poem.",
        "Writers put their text in <work> tags.",
        "Use `<work>` and `</work>`.",
        "<workflow>\nsteps\n</workflow>",
        f"```xml path=song.xml\n{XML}\n```",
    ],
)
def test_without_tags_the_reply_is_the_work(reply):
    assert (read_work(reply).text, read_work(reply).is_tagged) == (reply, False)


def test_tags_of_the_users_own_text_stay():
    text = f"{XML}\n\nA song about the ferry, which has been sung in the town for a hundred years."
    assert read_work(text, [text]).text == text
    assert read_work(f"<work>\n{text}\n</work>\nA note.", [text]).text == text
    example = "Wrap the answer like this.\n\n<work>\nyour anser\n</work>\n\nThat is all."
    assert not read_work(example.replace("anser", "answer"), [example]).is_tagged
    with pytest.raises(Truncated):
        read_work(f"<work>\n{text[:-20]}", [text])


@pytest.mark.parametrize(("attribute", "is_cut"), [('cut="yes"', True), ("cut=yes", True), ("cut='no'", False)])
def test_a_cut_is_declared_in_the_tag(attribute, is_cut):
    assert read_work(f'<work {attribute}>\nIt says cut="yes".\n</work>').declares_cut is is_cut


@pytest.mark.parametrize(
    "reply",
    [
        "<work>\nThe harb",
        "Hier: <work>\nDer Haf",
        "```\n<work>\nThe harb",
        "<work>A</wo",
        "Hier: <work> Der Haf",
        "Oto <work>Tek",
    ],
)
def test_work_that_never_closes_was_cut_off(reply):
    with pytest.raises(Truncated):
        read_work(reply)


def test_several_blocks_go_back():
    with pytest.raises(Unreadable, match="several"):
        read_work("<work>\nOne.\n</work>\nOr:\n<work>\nTwo.\n</work>")


@pytest.mark.parametrize("form", ["<work>\nText.\n</work>\n{}", "<work>\nText.\n{}\n</work>", "Text.\n{}"])
def test_a_dismissal_is_neither_work_nor_note(form):
    work = read_work(form.format('<dismiss alarm="2">Same\nvalue.</dismiss>'))
    assert (work.text, work.note, work.dismissals) == ("Text.", "", {"2": "Same value."})


def test_only_the_work_is_changed():
    assert (
        change_work('Hi.\n<work cut="yes">\nabc\n</work>\nBye.', str.upper)
        == 'Hi.\n<work cut="yes">\nABC\n</work>\nBye.'
    )
    assert (change_work("abc", str.upper), change_work("<work>\nabc", str.upper)) == ("ABC", "<work>\nabc")


def test_a_watcher_is_not_shown_the_tags():
    assert without_tags('<work cut="yes">\nThe <work> of a day.\n</work>') == "The <work> of a day.\n"
