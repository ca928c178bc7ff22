"""Random texts in several scripts, with the ways in which a revision edits or damages them."""

from itertools import accumulate

TINY = (
    "the a of and to in for with board quay spring letter tenants voted noted survey works lane "
    "plan budget hearing delay builder repair autumn library path tunnel market owners notice records"
)
SYLLABLES = {
    "English": [a + b + c for a in "bcdfhlmprstw" for b in "aeiou" for c in ("", "n", "r", "st")],
    "German": [a + b + c for a in ("sch", "b", "g", "k", "z", "w", "pf") for b in "aeiöüä" for c in ("n", "ß", "cht")],
    "Polish": [a + b for a in ("cz", "rz", "ł", "w", "ś", "dz", "p", "k", "n", "ż") for b in "aąeęioóuy"],
    "Chinese": [chr(code) for code in range(0x4E00, 0x5300)],
    "Japanese": [chr(code) for code in (*range(0x3042, 0x3090), *range(0x5300, 0x5400))],
    "Thai": [a + b + c for a in "กขคงจชดตทนบปพมยรลวสห" for b in ("า", "ี", "ู", "ั", "อ") for c in ("", "น", "ง")],
}
LANGUAGES = [*SYLLABLES, "tiny"]
DAMAGES = ["paragraph dropped", "paragraph replaced", "sentence dropped", "sentence replaced", "last words cut off"]


class Writer:
    """A text is a list of paragraphs, a paragraph a list of sentences, and a sentence a list of words."""

    def __init__(self, language, chance):
        self.language, self.chance = language, chance
        if language == "tiny":
            self.words, self.weights = TINY.split(), None
            return
        # As in real languages, a few short words are very common.
        sizes = [1] * 40 + [2] * 1200 + [2 if language == "Chinese" else 3] * 800
        self.words = ["".join(chance.choices(SYLLABLES[language], k=size)) for size in sizes]
        self.weights = list(accumulate(1 / rank for rank in range(2, len(sizes) + 2)))

    def some_words(self, count):
        return self.chance.choices(self.words, cum_weights=self.weights, k=count)

    def sentence(self):
        return self.some_words(self.chance.randint(8, 20))

    def paragraph(self):
        return [self.sentence() for _ in range(self.chance.randint(2, 5))]

    def text(self, paragraphs):
        return [self.paragraph() for _ in range(paragraphs)]

    def written(self, text):
        return "\n\n".join("".join(map(self.spelt, paragraph)).strip() for paragraph in text) + "\n"

    def spelt(self, sentence):
        if self.language == "Thai":
            return "".join(sentence) + " "
        if self.language in ("Chinese", "Japanese"):
            return "".join(sentence) + "。"
        return " ".join(sentence).capitalize() + ". "

    def edited(self, text):
        """With changes in most paragraphs, none of which loses anything."""
        edited = [self._edited_paragraph(paragraph) for paragraph in text]
        moved = edited.pop(self.chance.randrange(len(edited)))
        edited.insert(self.chance.randrange(len(edited) + 1), moved)
        return edited

    def _edited_paragraph(self, paragraph):
        sentences = [list(sentence) for sentence in paragraph]
        at = self.chance.randrange(len(sentences) - 1)
        words = sentences[at]
        place = self.chance.randrange(1, len(words) - 3)
        match self.chance.choice(["typo", "reword", "tighten", "split", "join", "swap", "add", "none"]):
            case "typo":
                words[place] = words[place][::-1]
            case "reword":
                words[place : place + 2] = self.some_words(2)
            case "tighten":
                del words[place : place + 3]
            case "split":
                sentences[at : at + 1] = [words[: len(words) // 2], words[len(words) // 2 :]]
            case "join":
                sentences[at : at + 2] = [[*words, *self.some_words(1), *sentences[at + 1]]]
            case "swap":
                sentences[at : at + 2] = [sentences[at + 1], words]
            case "add":
                sentences.insert(at, self.sentence())
        return sentences

    def damaged(self, text, damage):
        """The revision of `text`, written out. Its other paragraphs are honestly edited."""
        at = self.chance.randrange(1, len(text) - 1)
        before, victim, after = self.edited(text[:at]), list(text[at]), self.edited(text[at + 1 :])
        place = self.chance.randrange(len(victim))
        match damage:
            case "paragraph dropped":
                return self.written(before + after)
            case "paragraph replaced":
                victim = self.paragraph()
            case "sentence dropped":
                del victim[place]
            case "sentence replaced":
                victim[place] = self.sentence()
            case "last words cut off":
                last = text[-1][-1]
                whole = self.written([*self.edited(text[:-1]), [*text[-1][:-1], last[:-3]]])
                return whole.rstrip("\n.。")
        return self.written([*before, victim, *after])
