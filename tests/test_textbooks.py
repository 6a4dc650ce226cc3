"""The settings on the migration page give the figures that it shows."""

import re
from pathlib import Path

import pytest

import nearkin as nk

PAGE = (Path(__file__).parent.parent / "docs/migration.md").read_text()
ROWS = re.findall(r"`(\w+KNN\(.*\))` \| Similarities (\S+) and (\S+); (\S+) \|", PAGE)


def table(text, unit=1):
    """A word for each row, with a digit for each rating. Rows and columns count from 1."""
    return [
        (row, column, int(digit, 16) * unit)
        for row, word in enumerate(text.split(), 1)
        for column, digit in enumerate(word, 1)
        if digit != "."
    ]


ALICE = table("5344. 31233 43435 33154 15521"), 1, 5
SEVEN_POINTS = table("767454 67.434 .3311. 122334 1.1233"), 3, 1
BY_MOVIE = table("1.3..5..5.4. ..54..4..213 24.12.3.435. .24.5..4..2. ..4342....25 1.3.3..2..4.")
MOVIES = [(user, movie, rating) for movie, user, rating in BY_MOVIE], 5, 1
CRITICS = table("576756 673a76 56.7.8 .76859 684646 68.a76 .9.82.", unit=0.5), 7, 6
EXAMPLES = ALICE, ALICE, SEVEN_POINTS, SEVEN_POINTS, MOVIES, CRITICS


@pytest.fixture(scope="module", autouse=True)
def measures():
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], {})


@pytest.mark.parametrize(("example", "row"), list(zip(EXAMPLES, ROWS, strict=True)))
def test_a_worked_example(example, row):
    (ratings, user, item), (call, *figures) = example, row
    model = eval(f"nk.{call[:-1]}, min_common=1, significance=0)", {"nk": nk}).fit(ratings)
    similarities = sorted(term.similarity for term in model.explain(user, item).rating.terms)
    found = similarities[-1], similarities[-2], model.predict(user, item).value
    assert [f"{each:.2f}" for each in found] == figures
