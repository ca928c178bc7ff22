import pytest

from crossfire.checks.lost_facts import Allowed, changed_facts


def memo(fact):
    return f"The council met in the hall. The clerk noted {fact} for the record of the pier."


def lost(original, edited, **allowed):
    return [change.message for change in changed_facts(original, edited, Allowed(**allowed))]


def test_a_change_is_told_with_its_context():
    original = "The new pier cost 1.84 million euros, and it opened in 2019 after a rather long delay."
    assert lost(original, original.replace("1.84", "1.48").replace("rather ", "")) == [
        "The figure 1.84 million euros became 1.48 million euros, "
        'in "The new pier cost 1.84 million euros, and it opened in".'
    ]


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("1,000", "1000"),
        ("10 000", "ten thousand"),
        ("5", "five"),
        ("one hundred and twenty-five", "125"),
        ("1.5 million", "1,500,000"),
        ("$2.5bn", "2.5 billion dollars"),
        ("12 per cent", "12%"),
        ("0.50", ".5"),
        ("50%", "half"),
        ("3rd", "third"),
        ("a dozen", "12"),
        ("5 million to 6 million", "5 to 6 million"),
        ("10-20", "10 to 20"),
        ("2019-2020", "2019–20"),
        ("2019–20", "2019-2020"),
        ("3 May 2019", "May 3, 2019"),
        ("2019-05-03", "the 3rd of May, 2019"),
        ("03/05/2019", "3 May 2019"),
        ("Sept. 4", "4 September"),
        ("3 May 2019 and 4 May 2019", "3 and 4 May 2019"),
        ("3 p.m.", "15:00"),
        ("9:00", "9 am"),
        ('"we won\'t build it again"', "“We won’t build it again,”"),
        ('"we shall build it, and we shall pay"', '"we shall build it," she said, "and we shall pay"'),
        ("http://www.example.org/pier/", "[the plan](https://example.org/pier)"),
        ("[1, 2, 3]", "[1-3]"),
        ("(Okafor & Lund, 2019)", "Okafor and Lund (2019)"),
        ("40 boats, all 40 of them", "40 boats"),
        ("one of the first things", "an early point"),
        ("12 and 15", "15 and 12"),
    ],
)
def test_another_spelling_is_no_change(was, now):
    assert lost(memo(was), memo(now)) == []


@pytest.mark.parametrize(
    ("was", "now", "kind"),
    [
        ("1,000", "10,000", "figure"),
        ("1.840", "1,840", "figure"),
        ("five", "six", "figure"),
        ("two weeks", "one week", "figure"),
        ("3 million", "3 billion", "figure"),
        ("5 km", "5 miles", "figure"),
        ("$40", "€40", "figure"),
        ("-4", "4", "figure"),
        ("3 p.m.", "3 a.m.", "figure"),
        ("2.4.1", "2.4.2", "figure"),
        ("3 May 2019", "3 March 2019", "date"),
        ("Tuesday", "Thursday", "date"),
        ('"we shall never build it again"', '"we shall not build it again"', "quotation"),
        ("https://example.org/a1", "https://example.org/a2", "link"),
        ("clerk@example.org", "clerks@example.org", "link"),
        ("[4]", "[5]", "citation"),
        ("(Okafor, 2019)", "(Okafor, 2018)", "citation"),
    ],
)
def test_a_change_is_found_even_in_a_cut(was, now, kind):
    for is_shortened in (False, True):
        (sentence,) = lost(memo(was), memo(now), is_shortened=is_shortened)
        assert sentence.startswith(f"The {kind} ")
        assert " became " in sentence


@pytest.mark.parametrize("fact", ["1,250", "3 May 2019", '"we shall never build it"', "https://example.org/a", "[4]"])
def test_a_fact_may_vanish_only_in_a_cut(fact):
    (sentence,) = lost(memo(fact), memo("it"))
    assert " is gone" in sentence
    assert lost(memo(fact), memo("it"), is_shortened=True) == []
    assert lost(memo(fact), memo("it"), removed=[(29, 200)]) == []
    assert lost(memo(fact), memo("it"), removed=[(0, 29)]) == [sentence]


def test_a_change_is_found_in_a_sentence_that_was_rewritten():
    (sentence,) = lost("In the end the new pier cost 184 euros a metre.", "Pier cost: 148 euros.", is_shortened=True)
    assert "184 euros became 148 euros" in sentence


def test_a_swap_and_a_change_to_one_mention_are_found():
    text = "The north pier has {} berths in all. The south quay holds {} boats at most. We counted 40 twice."
    assert len(lost(text.format(40, 25), text.format(25, 40))) == 2
    assert "40 became 45" in lost(text.format(40, 25), text.format(45, 25))[0]


def test_a_list_may_be_renumbered():
    assert lost("1. Rope\n2. Nets\n3. Salt", "- Rope\n- Nets\n- Salt") == []


@pytest.mark.parametrize(
    ("allowed", "is_asked"),
    [
        ({"old_facts": "184"}, True),
        ({"new_facts": "The cost should be 148."}, True),
        ({"kinds": ["figure"]}, True),
        ({"new_facts": "Keep the 184 as it is."}, False),
        ({"kinds": ["link"], "old_facts": "185"}, False),
    ],
)
def test_a_change_may_be_asked_for(allowed, is_asked):
    assert (lost(memo(184), memo(148), **allowed) == []) is is_asked


@pytest.mark.parametrize(
    ("text", "was", "now", "kind"),
    [
        ("Die Fähre fährt ab dem 5. Mai wieder täglich zur Insel.", "Mai", "Juni", "date"),
        ("Die Miete beträgt ab sofort 1.475,50 Euro im Monat.", "475", "745", "figure"),
        ("Sie sagte: „Wir bauen ihn nie wieder“, und ging.", "nie", "bald", "quotation"),
        ("Sie sagte: »Wir bauen ihn nie wieder«, und ging.", "nie", "bald", "quotation"),
        ("Prom kursuje od 3 maja 2019 roku codziennie na wyspę.", "maja", "marca", "date"),
        ("Powiedziała: „Nigdy go nie odbudujemy” i wyszła.", "Nigdy", "Dziś", "quotation"),
        ("Der Umbau kostet 4,5 Millionen Euro im Jahr.", "Millionen", "Milliarden", "figure"),
        ("Der Umbau kostet 4,5 Mio. Euro im Jahr.", "Euro", "Franken", "figure"),
        ("Die Frist beträgt 14 Tage ab heute.", "Tage", "Wochen", "figure"),
        ("Für die Fähre gibt es fünf Boote im Hafen.", "fünf", "sechs", "figure"),
        ("Der Beitrag gilt für 12 Monate ab heute.", " für 12 Monate", "", "figure"),
        ("3. März 2027: Sitzung im Rathaus.", "3.", "9.", "date"),
        ("Remont kosztuje 4,5 mln zł rocznie.", "mln", "mld", "figure"),
        ("改建费用是350万元，由市里支付。", "万", "亿", "figure"),
        ("船上一共有三十五人，都很安全。", "三十五", "五十三", "figure"),
        ("租金是每月1475元，请按时支付。", "1475", "1745", "figure"),
        ("渡轮从2019年5月3日起每天开往小岛。", "5月", "6月", "figure"),
        ("她说“我们不会再建了”然后就走了。", "不会", "一定", "quotation"),
        ("请看https://example.org/log后尽早买票。", "log", "blog", "link"),
        ("请看https://example.org/wiki/渡轮，然后买票。", "渡轮", "码头", "link"),
    ],
)
def test_a_change_is_found_in_any_language(text, was, now, kind):
    assert [change.kind for change in changed_facts(text, text.replace(was, now), Allowed())] == [kind]


@pytest.mark.parametrize(
    ("text", "was", "now"),
    [
        ("请看[时刻表](https://example.org/log)后尽早的买票。", "尽早的", "尽早地"),
        ("请看https://example.org/log后尽早的买票。", "尽早的", "尽早地"),
        ("请写信给clerk@example.org后尽早的买票。", "尽早的", "尽早地"),
        ("Der Beitrag gilt für 12 Monate ab heute.", "12", "zwölf"),
        ("Der Umbau kostet 4,5 Mio. Euro im Jahr.", "Mio.", "Millionen"),
        ("Remont kosztuje 4,5 mln zł rocznie.", "mln zł", "miliona złotych"),
        ("船上一共有35人，都很安全。", "35", "三十五"),
        ("改建费用是350万元，由市里支付。", "350万", "三百五十万"),
        ("See [the log](https://example.org/log)s frist page.", "s frist", "'s first"),
        ("Here is farmer *i*'s profits, and the cost that the farmers' union pays.", "profits", "profit"),
        ("Here is `x`'s old values, and the cost that the farmers' union pays.", "values", "value"),
        ("In the '90s it were the cost that the farmers' union paid.", "were", "was"),
        ("Er nannte es „alt“ und sie nante es lieber ganz „neu“ heute.", "nante", "nannte"),
    ],
)
def test_words_beside_a_link_or_an_apostrophe_may_change(text, was, now):
    assert lost(text, text.replace(was, now)) == []


@pytest.mark.parametrize(
    "translation",
    [
        "Der Pier kostete am 3. Mai 2019 1,84 Millionen Euro für fünf Boote. „Wir bauen ihn nie wieder“, sagte sie.",
        "2019年5月3日，码头为五艘船花费了184万欧元。她说：“我们不会再建了。”",
    ],
)
def test_a_translation_is_compared_by_its_digits(translation):
    original = 'On 3 May 2019 the pier cost 1.84 million euros for 5 boats. "We shall never build it again," she said.'
    assert lost(original, translation, is_translation=True) == []
    (sentence,) = lost(original, translation.replace("84", "48"), is_translation=True)
    assert "1.84 million" in sentence


def test_a_date_may_be_named_without_its_year():
    old, new = "Die Sitzung ist am 3. März 2027 im Rathaus.", "Die Sitzung ist am 10. März 2027 im Rathaus."
    assert (lost(old, new, old_facts="3. März"), lost(old, new, new_facts="Auf den 10. März.")) == ([], [])
    assert lost(old, new, new_facts="Auf den 11. März.")


def test_both_texts_read_a_decimal_point_alike():
    table = "harbour pier berth 25.943 " * 10
    assert lost(f"{table} the the", f"{table} this one") == []
