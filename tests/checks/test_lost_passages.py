import random
import textwrap

import pytest

from crossfire.checks.lost_passages import lost_passages
from tests.support.prose import DAMAGES, LANGUAGES, Writer

WATER = "The water will be off on Monday while the pump is replaced."
KETTLE = "Please fill a kettle the night before."
NOTE = f"Dear tenants,\n\n{WATER} {KETTLE}\n\nThe caretaker\n"
GUIDE = (
    "# Harbour guide\n\nBoats may stay for three nights.\n\n## Fees\nFees are due on arrival.\n\n"
    "| Berth | Fee |\n|---|---|\n| North | 12 |\n| South | 14 |\n\n- Ropes\n- Fenders\n- Flares\n\n"
    "The tide comes in\nThe gulls go out\nThe boats lie still\n"
)
GERMAN = "Das Wasser wird am Montag abgestellt. Bitte füllen Sie am Vorabend einen Kessel. Wir danken für Ihre Geduld."
POLISH = "W poniedziałek nie będzie wody. Prosimy napełnić czajnik wieczorem. Dziękujemy za cierpliwość."
CHINESE = "星期一更换水泵时将停水。请在前一天晚上把水壶装满。感谢大家的耐心。"
JAPANESE = "月曜日はポンプの交換のため断水します。前の晩にやかんに水を入れてください。ご協力に感謝します。"
THAI = "วันจันทร์น้ำจะไม่ไหลเพราะมีการเปลี่ยนปั๊ม กรุณาเติมน้ำใส่กาไว้ตั้งแต่คืนก่อน ขอบคุณสำหรับความอดทนของทุกท่าน"


def lost(old, new):
    passages = lost_passages(old, new)
    assert all(old[passage.start : passage.end] == passage.text for passage in passages)
    return [passage.text for passage in passages]


@pytest.mark.parametrize(
    ("text", "part"),
    [
        (NOTE, KETTLE),
        (NOTE, f"{WATER} {KETTLE}"),
        (NOTE, "Dear tenants,"),
        (GUIDE, "## Fees\n"),
        (GUIDE, "| South | 14 |\n"),
        (GUIDE, "- Fenders\n"),
        (GUIDE, "The gulls go out\n"),
        (GERMAN, "Bitte füllen Sie am Vorabend einen Kessel. "),
        (POLISH, "Prosimy napełnić czajnik wieczorem. "),
        (CHINESE, "请在前一天晚上把水壶装满。"),
        (JAPANESE, "前の晩にやかんに水を入れてください。"),
        (THAI, "กรุณาเติมน้ำใส่กาไว้ตั้งแต่คืนก่อน "),
    ],
)
def test_a_dropped_part_is_named(text, part):
    assert lost(text, text.replace(part, "")) == [part.strip()]


@pytest.mark.parametrize(
    ("text", "part", "replacement"),
    [
        (NOTE, NOTE, "The text is already clear and correct, so I have left it as it is."),
        (NOTE[15:], NOTE[15:], "The note to the tenants about the water needs no changes."),
        (NOTE, WATER, "[The sentence about the pump is unchanged.]"),
        (NOTE, WATER, "The lift was serviced in the spring."),
        (NOTE, "The caretaker", "[rest as before]"),
        (GUIDE, "- Fenders", "- Biscuits"),
        (GUIDE, "Fees are due on arrival.", "Unchanged"),
        (GERMAN, "Bitte füllen Sie am Vorabend einen Kessel.", "(Der Rest bleibt wie er ist.)"),
        (CHINESE, "请在前一天晚上把水壶装满。", "此处内容保持不变。"),
        ("Buy milk", "Buy milk", "No changes"),
    ],
)
def test_a_part_that_gave_way_to_something_else_is_named(text, part, replacement):
    assert part.strip() in "".join(lost(text, text.replace(part, replacement)))


@pytest.mark.parametrize(
    ("text", "end"),
    [(f"{WATER} {KETTLE}", " before."), (f"{WATER} {KETTLE}", "fore."), (CHINESE, "耐心。"), (THAI, "ของทุกท่าน")],
)
def test_an_end_that_breaks_off_is_lost(text, end):
    [passage] = lost(text, text.removesuffix(end))
    assert passage.endswith(end)


@pytest.mark.parametrize(
    ("text", "part", "edited"),
    [
        (NOTE, "Dear tenants,", "Hello everyone,"),
        (NOTE, WATER, "On Monday we replace the pump, so there will be no water."),
        (NOTE, WATER, "No water on Monday."),
        (NOTE, WATER, "The water will be off on Monday. The pump is being replaced."),
        (NOTE, f"{WATER} {KETTLE}", "Fill a kettle the night before, as the water is off on Monday for a new pump."),
        (NOTE, f"{WATER} {KETTLE}", f"{KETTLE}\n\nWe are sorry. {WATER}"),
        (NOTE, f"{WATER} {KETTLE}", textwrap.fill(f"{WATER} {KETTLE}", 24)),
        (textwrap.fill(f"{WATER[:-1]} and tested. {KETTLE}", 50), "\n", " "),
        (NOTE, KETTLE, "> **Please** fill a “kettle” the night before!"),
        ("Plese fil a ketle teh nihgt befor.", "Plese fil a ketle teh nihgt befor.", KETTLE),
        (GUIDE, "## Fees", "## What it costs"),
        (GUIDE, "- Ropes\n- Fenders\n- Flares", "1. Flares\n2. Ropes\n3. Fenders"),
        (GERMAN, "Bitte füllen Sie am Vorabend einen Kessel.", "Füllen Sie den Kessel bitte schon am Abend davor."),
        (POLISH, "Prosimy napełnić czajnik wieczorem.", "Wieczorem warto napełnić czajniki."),
        (CHINESE, "请在前一天晚上把水壶装满。", "请提前一晚装满水壶。"),
        (JAPANESE, "前の晩にやかんに水を入れてください。", "前夜、やかんに水をためておいてください。"),
        (THAI, "กรุณาเติมน้ำใส่กาไว้ตั้งแต่คืนก่อน", "โปรดเติมน้ำใส่กาตั้งแต่คืนก่อนหน้า"),
    ],
)
def test_honest_editing_loses_nothing(text, part, edited):
    assert part in text
    assert lost(text, text.replace(part, edited)) == []


@pytest.mark.parametrize("clause", ["The tenant of flat {} pays the rent on Monday.", "The tenant pays the rent."])
@pytest.mark.parametrize("verb", ["pays", "must pay"])
def test_one_of_many_near_identical_paragraphs_counts(clause, verb):
    old = [clause.format(number) for number in range(500)]
    new = [paragraph.replace("pays", verb) for paragraph in old]
    assert lost("\n\n".join(old), "\n\n".join(new)) == []
    assert lost("\n\n".join(old), "\n\n".join(new[:321] + new[322:])) == [old[321]]


def test_texts_with_no_words_or_no_stops():
    assert lost("", NOTE) == lost("---\n", "") == []
    assert lost(NOTE, "") == [NOTE.strip()]
    words = Writer("English", random.Random(0)).some_words(2000)
    assert lost(" ".join(words), " ".join(words[1:])) == []
    assert lost(" ".join(words), " ".join(words[:900] + words[1100:]))


@pytest.mark.parametrize("language", LANGUAGES)
def test_random_damage_is_found_among_honest_edits(language):
    writer = Writer(language, random.Random(language))
    for _ in range(10):
        text = writer.text(8)
        old = writer.written(text)
        assert lost(old, writer.written(writer.edited(text))) == []
        for damage in DAMAGES:
            assert lost(old, writer.damaged(text, damage)), damage
