import pytest

from crossfire.text.sentences import sentences


@pytest.mark.parametrize(
    "marked",
    [
        "It rose. ¦Did it fall? ¦No! ¦It stayed.",
        "Dr. Lee and J. R. Smith saw 3.5 m, e.g. Fig. 2 on p. 14. ¦No. ¦It was No. 5.",
        'She said "Go." ¦He went (slowly.) ¦**Stop.** ¦It was 25 °C. ¦It rose.[1] ¦I don\'t. ¦Fine.',
        '"Why?" she asked. ¦The answer is 3. ¦Then it\nwraps.',
        "Steps:\n¦1. Mix it.\n¦2. Bake it.\n  ¦1. Wait\n¦- Eat\n\n¦the end",
        "Am 3. Oktober kam z. B. Herr Prof. Müller, d. h. Annas Vater. ¦Über ihn sprach man im 19. Jahrhundert.",
        "Berlin, 24. Dezember. ¦Es kostet ca. 5 Mio. Euro bzw. Dollar usw. über Jahre. ¦„Geh.“ ¦»Nein.« ¦Gut.",
        "Mieszka przy ul. Długiej, m.in. Anna i prof. Ż. Nowak. ¦Było to w 2020 r. ¦Łódź ma ok. 5 tys. łóżek.",
        "Это т. е. пример. ¦Второе предложение.",
        "今天下雨。¦你去吗？！¦他说：“不去。”¦好!¦价格是3.5元。",
        "「行こう。」と彼は言った。¦本当ですか？¦値は３．５です．¦次に、\n進みます。",
    ],
)
def test_where_sentences_end(marked):
    assert sentences(marked.replace("¦", "")) == marked.split("¦")


def test_an_empty_text_has_no_sentence():
    assert sentences("") == []
