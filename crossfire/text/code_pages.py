"""Guesses the code page of text that is not Unicode.

charset-normalizer tells scripts apart well and Latin code pages badly: it reads short cp1252 text as cp1250.
So Latin text is judged here, by whether its letters make up the alphabet of one language.
"""

import re
from collections import Counter

_SAMPLE_BYTES = 65_536
_WESTERN = (
    "àâæçéèêëîïôœùûüÿ",
    "äöüßé",
    "áéíñóúü",
    "áàâãçéêíóôõú",
    "àèéìòóù",
    "àçèéíïòóúü",
    "åäöé",
    "æøåé",
    "áðéíóúýþæö",
)
_ALPHABETS = {  # in order of preference
    "cp1252": _WESTERN,
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ"),
    "iso8859-2": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "čćđšž"),
    "cp1254": ("çğıİöşüâ",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
    "iso8859-15": _WESTERN,
    "mac-roman": _WESTERN,
    "cp850": _WESTERN,
}
_OTHER_SCRIPTS = "cp1251 koi8_r cp866 cp1253 cp1255 cp1256 cp874 cp932 euc_jp gb18030 cp950 cp949 utf_16_le utf_16_be"
_LETTER = r"[^\W\d_ªº²³¹¼½¾µ]"
_MISPLACED = re.compile(
    rf"(?<={_LETTER})(?!{_LETTER})[^\0-\x7f‘’´–—…·\xa0\xad“”](?={_LETTER})"  # a sign inside a word
    rf"|[‚ƒ†‡ˆ‰˜¤¦¨¯¸¹³¾±](?={_LETTER})|(?<={_LETTER})[‚„ƒˆ‰˜¤¦¨¯¸¿¡¹³¾±]"  # or a rare one beside it
    r"|(?<=[a-z])[À-ÖØ-ÞŠŽŒŸ]|[\x80-\x9f\ufffd\u2500-\u259f]"
)


def guess_code_page(data: bytes) -> tuple[str, bool]:
    """The encoding, and whether it is in doubt. Only cp1252 that reads cleanly is not."""
    sample = _sample(data)
    if _is_another_script(sample) and (encoding := _detect(sample)):
        return encoding, True
    readings = {encoding: sample.decode(encoding, "replace") for encoding in _ALPHABETS}
    faults = {encoding: _faults(text, _ALPHABETS[encoding]) for encoding, text in readings.items()}
    best = min(faults, key=faults.__getitem__)
    # English with a few foreign names fits no one alphabet either, and may fit a wrong one by chance.
    if not _MISPLACED.search(readings["cp1252"]):
        is_dense = sum(_letters(readings[best]).values()) * 80 > len(sample)
        if not is_dense or faults["cp1252"] < 3 + faults[best] * 4:
            best = "cp1252"
    return best, best != "cp1252" or faults[best] > 0


def _sample(data: bytes) -> bytes:
    """Begins near the first byte that says something, which may come late in a source file."""
    first = re.search(rb"[\x80-\xff]", data)
    start = max(0, first.start() - 200) // 2 * 2 if first else 0
    sample = data[start : start + _SAMPLE_BYTES]
    return sample if start + _SAMPLE_BYTES >= len(data) else sample.rpartition(b"\n")[0] or sample


def _is_another_script(sample: bytes) -> bool:
    """Accented letters stand among plain ones; the bytes of other scripts stand together."""
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    in_pairs = sum(map(len, re.findall(rb"(?:[\x81-\xfe][\x40-\xfe]){4,}", sample)))
    return sum(run for run in runs if run > 3) * 3 > sum(runs) or (in_pairs > sum(runs) and sum(runs) > 8)


def _detect(sample: bytes) -> str | None:
    from charset_normalizer import from_bytes

    # Rules, code and markup among the words would count as noise in every reading.
    words = b" ".join(word for word in sample.split() if not word.isascii())
    for part in (words, sample):
        if matches := from_bytes(part, cp_isolation=_OTHER_SCRIPTS.split(), preemptive_behaviour=False):
            return next((match for match in matches if _is_everyday(str(match))), matches[0]).encoding.replace("_", "-")
    return None


def _is_everyday(text: str) -> bool:
    """Almost any two bytes are a syllable in cp949, but Korean is written with the few that EUC-KR has."""
    syllables = re.findall("[가-힣]", text)
    return sum(len(syllable.encode("euc_kr")) > 2 for syllable in syllables) * 10 <= len(syllables)


def _letters(text: str) -> Counter[str]:
    return Counter(char if char == "İ" else char.lower() for char in re.findall(rf"(?![\0-\x7f]){_LETTER}", text))


def _faults(text: str, alphabets: tuple[str, ...]) -> int:
    letters = _letters(text)
    foreign = min(sum(count for letter, count in letters.items() if letter not in alphabet) for alphabet in alphabets)
    return foreign + 2 * len(_MISPLACED.findall(text))
