"""Writes a task file for `crossfire bench` from 24 small problems of our own, on which prompts may be tuned.

    python scripts/practice_tasks.py /tmp/practice.jsonl

Each function here is a problem's solution. Its docstring is the task, and the inputs above it are the hidden check.
"""

import inspect
import json
import re
import sys
from itertools import groupby, pairwise
from pathlib import Path

from humaneval_tasks import INSTRUCTION, check_of, examples

TASKS = []


def tried_on(*inputs):
    def add_task(solution):
        name, description = solution.__name__, inspect.getdoc(solution)
        signature = f"{name}{inspect.signature(solution)}"
        shown = examples(description, name)
        TASKS.append(
            {
                "name": name,
                "mode": "code",
                "instruction": INSTRUCTION.format(signature=signature, description=description),
                "verify": check_of(name, shown),
                "hidden_verify": check_of(name, shown + [(arguments, solution(*arguments)) for arguments in inputs]),
                "verify_timeout": 20,
            }
        )
        return solution

    return add_task


@tried_on(("",), ("grace brewster hopper",), ("x",), ("two  spaces",))
def initials(name):
    """Return the first letter of each word of the name, in upper case, each followed by a full stop.
    >>> initials('ada lovelace')
    'A.L.'
    """
    return "".join(word[0].upper() + "." for word in name.split())


@tried_on(([],), ([5],), ([1, 1, 1],), ([9, 4, -2, 0],))
def gaps(numbers):
    """Return the differences between each number and the one before it.
    >>> gaps([1, 4, 9])
    [3, 5]
    >>> gaps([7])
    []
    """
    return [b - a for a, b in pairwise(numbers)]


@tried_on(([], 3), ([1, 2, 3, 4], 2), ([1], 5), ([1, 2, 3], 1))
def batches(items, size):
    """Cut a list into consecutive lists of the given size. The last may be shorter.
    >>> batches([1, 2, 3, 4, 5], 2)
    [[1, 2], [3, 4], [5]]
    """
    return [items[i : i + size] for i in range(0, len(items), size)]


@tried_on((0,), (59,), (3600,), (86399,))
def clock(seconds):
    """Write a number of seconds as hours, minutes and seconds. Hours have no leading zero.
    >>> clock(3725)
    '1:02:05'
    >>> clock(61)
    '0:01:01'
    """
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


@tried_on(("",), ("abc",), ("zzzzzzzzzzzz",), ("aabaa",))
def squeeze(text):
    """Replace every run of one repeated character by a single such character.
    >>> squeeze('bookkeeper')
    'bokeper'
    >>> squeeze('aaa')
    'a'
    """
    return "".join(key for key, _ in groupby(text))


@tried_on(("12345",), ("",), ("123",), ("9999888877776666",))
def mask(number):
    """Hide all but the last four characters of a string behind '#' signs.
    >>> mask('12345678')
    '####5678'
    >>> mask('42')
    '42'
    """
    return "#" * (len(number) - 4) + number[-4:]


@tried_on(([],), ([1, 2],), ([1, 3, 3, 1],), ([0, 5, 0, 5, 0, 9],))
def peaks(heights):
    """Count the values that are strictly greater than both of their neighbours. The two ends never count.
    >>> peaks([1, 3, 2, 4, 1])
    2
    >>> peaks([5, 1, 5])
    0
    """
    return sum(a < b > c for a, b, c in zip(heights, heights[1:], heights[2:], strict=False))


@tried_on(("a",), ("one_two",), ("get_http_reply_now",))
def camel(name):
    """Turn a name with underscores into one in which each word but the first begins with a capital.
    >>> camel('max_retry_count')
    'maxRetryCount'
    """
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


@tried_on(([],), ([1, 2, 3],), ([4, 4],), ([1, 2, 2, 1],))
def first_repeat(values):
    """Going from left to right, return the first value that has been seen before, or -1 if there is none.
    >>> first_repeat([3, 1, 4, 1, 3])
    1
    >>> first_repeat([1, 2])
    -1
    """
    return next((v for i, v in enumerate(values) if v in values[:i]), -1)


@tried_on((1,), (2,), (13,), (22,), (111,), (103,))
def ordinal(n):
    """Write a positive whole number with its English ordinal ending.
    >>> ordinal(21)
    '21st'
    >>> ordinal(12)
    '12th'
    >>> ordinal(3)
    '3rd'
    """
    return f"{n}{'th' if 10 < n % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


@tried_on(("",), ("LLL",), ("WWWW",), ("WLWWLWWW",))
def winning_streak(results):
    """A string holds 'W' for each win and 'L' for each loss. Return the greatest number of wins in a row.
    >>> winning_streak('WWLWWWL')
    3
    >>> winning_streak('L')
    0
    """
    return max(map(len, results.split("L")))


@tried_on(([],), (["a"],), (["a", "b"],), (["a", "b", "c", "d"],))
def spoken_list(words):
    """Join words with commas, but put ' and ' before the last one.
    >>> spoken_list(['tea', 'milk', 'jam'])
    'tea, milk and jam'
    >>> spoken_list(['tea'])
    'tea'
    >>> spoken_list([])
    ''
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@tried_on((0,), (60,), (61,), (600,), (30,), (31,))
def parking_fee(minutes):
    """Parking is free for up to 30 minutes. A longer stay costs 3 for every hour begun, but never more than 20.
    >>> parking_fee(20)
    0
    >>> parking_fee(90)
    6
    >>> parking_fee(1000)
    20
    """
    return 0 if minutes <= 30 else min(20, 3 * -(-minutes // 60))


@tried_on(("",), ("NS",), ("WWWS",), ("EENNE",))
def walk(steps):
    """A robot starts at (0, 0). N adds 1 to y, S takes 1 from y, E adds 1 to x and W takes 1 from x.
    Return how many steps it needs to get back to the start.
    >>> walk('NNE')
    3
    >>> walk('NESW')
    0
    """
    return abs(steps.count("N") - steps.count("S")) + abs(steps.count("E") - steps.count("W"))


@tried_on(("",), ("a=1",), ("x=10;y=-2;z=0",))
def settings(text):
    """Read pairs of a name and a whole number, separated by semicolons, into a dictionary.
    >>> settings('width=3;height=40')
    {'width': 3, 'height': 40}
    >>> settings('')
    {}
    """
    return {k: int(v) for k, v in (pair.split("=") for pair in text.split(";") if pair)}


@tried_on(([1, 2, 3],), ([5, 5, 5, 5],), ([10, 0, 4, 6, 8],))
def trimmed_total(scores):
    """Drop one highest and one lowest score, and return the sum of the others. There are at least three.
    >>> trimmed_total([7, 9, 3, 9])
    16
    """
    return sum(sorted(scores)[1:-1])


@tried_on(("1.0", "1.0"), ("2.0", "1.99"), ("1.2.3", "1.2.4"), ("10.1", "9.9"))
def is_newer(a, b):
    """Tell whether version a is newer than version b. Both have equally many numbers, separated by dots.
    >>> is_newer('1.10', '1.9')
    True
    >>> is_newer('0.3', '0.3')
    False
    """
    return [*map(int, a.split("."))] > [*map(int, b.split("."))]


@tried_on(([],), ([0, 0],), ([1, 2],), ([0, -1, 0, 0, 7, 3],))
def zeros_last(numbers):
    """Return the list with all zeros moved to its end. The other numbers keep their order.
    >>> zeros_last([0, 4, 0, 2])
    [4, 2, 0, 0]
    """
    return sorted(numbers, key=lambda n: n == 0)


@tried_on(("",), ("no tags",), ("#a #b #a",), ("# alone #x",))
def hashtags(post):
    """Return the words of a post that begin with '#', without that sign and in lower case. A lone '#' is no tag.
    >>> hashtags('Off to #Paris by #train')
    ['paris', 'train']
    """
    return [word[1:].lower() for word in post.split() if word.startswith("#") and word[1:]]


@tried_on((0, []), (5, [-5]), (5, [-6]), (0, [3, -1, -1, -2, 9]))
def refused_payments(balance, changes):
    """Apply the changes to the balance in order, but skip any that would make it negative.
    Return how many were skipped.
    >>> refused_payments(10, [-4, -7, 2, -8])
    1
    >>> refused_payments(0, [-1, -1])
    2
    """
    skipped = 0
    for change in changes:
        skipped += balance + change < 0
        balance += change * (balance + change >= 0)
    return skipped


@tried_on(("A",), ("Z",), ("AZ",), ("ABC",))
def column_number(letters):
    """Return the number of a spreadsheet column. A is 1, Z is 26, and AA comes next.
    >>> column_number('AB')
    28
    >>> column_number('C')
    3
    """
    return sum((ord(c) - 64) * 26**i for i, c in enumerate(reversed(letters)))


@tried_on(("",), ("A  B",), ("--x--",), ("It's 5 o'clock",))
def slug(title):
    """Put a title in lower case, and replace each run of characters other than letters and digits by one hyphen.
    The result neither begins nor ends with a hyphen.
    >>> slug('Hello, World!')
    'hello-world'
    """
    return re.sub("[^a-z0-9]+", "-", title.lower()).strip("-")


@tried_on(([1],), ([5, 5],), ([1, 2, 3],), ([3, 9, 9, 1],))
def places(scores):
    """Give each score its place: one more than the number of scores that are higher.
    >>> places([50, 80, 50, 20])
    [2, 1, 2, 4]
    """
    return [1 + sum(other > score for other in scores) for score in scores]


@tried_on(([], 2), ([1, 2, 3], 0), ([1, 2, 3], 7), ([1, 2], 2))
def turn_left(items, count):
    """Move the first item of a list to its end, count times, and return the new list.
    >>> turn_left([1, 2, 3, 4], 1)
    [2, 3, 4, 1]
    >>> turn_left([1, 2, 3], 5)
    [3, 1, 2]
    >>> turn_left([], 1)
    []
    """
    return items and items[count % len(items) :] + items[: count % len(items)]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).write_text("".join(json.dumps(task) + "\n" for task in TASKS), encoding="utf-8")
    print(f"Wrote {len(TASKS)} tasks to {sys.argv[1]}.")
