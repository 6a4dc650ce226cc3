"""`worked()` takes each similarity back to the measure and its sums."""

import pickle

import pytest

import nearkin as nk

DATA = nk.synthetic(60, 30, 900, kind="ratings", seed=3)
PLAIN = {"min_common": 1, "significance": 0, "negative": True}


def similarity_rows(explanation):
    """The rows of the first table of similarities, by neighbor."""
    table = explanation.worked().partition("Similarity of the")[2].partition("\n\n")[0]
    header, *rows = (line.split() for line in table.splitlines()[1:] if "=" not in line)
    return {int(row[0]): dict(zip(header, map(float, row), strict=True)) for row in rows}


@pytest.mark.parametrize("model", [nk.UserKNN, nk.ItemKNN])
@pytest.mark.parametrize(
    "measure",
    [
        "pearson",
        "pearson_common",
        "spearman",
        "cosine",
        "adjusted_cosine",
        "baseline_pearson",
        "msd",
    ],
)
def test_the_steps_lead_from_the_plain_measure_to_the_similarity(model, measure):
    steps = {"significance": 12, "shrinkage": 4, "amplify": 2, "negative": True}
    rows = similarity_rows(model(similarity=measure, k=5, **steps).fit(DATA).explain(7, 9))
    plain = model(similarity=measure, **PLAIN).fit(DATA)
    found = plain.similar_users(7, 99) if model is nk.UserKNN else plain.similar_items(9, 99)
    measured = {each.id: each for each in found}
    assert len(rows) == 5
    for neighbor, row in rows.items():
        value, n = measured[neighbor].similarity, measured[neighbor].common
        expected = {"common": n, measure: value, "significance": n / max(n, 12)}
        expected["shrinkage"] = n / (n + 4)
        weighted = value * expected["significance"] * expected["shrinkage"]
        expected["similarity"] = weighted * abs(weighted)
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)
        if measure != "msd":
            assert row["Σxy"] / (row["√Σx²"] * row["√Σy²"]) == pytest.approx(value, rel=1e-4)


def test_the_default_model_and_a_pickled_explanation_show_it_too():
    model = nk.fit(DATA)
    explanation = model.explain(7, model.recommend(7)[0].item)
    for each in explanation, pickle.loads(pickle.dumps(explanation)):
        assert "Similarity of the users" in each.worked()
        assert "Similarity of the users" in each._repr_html_()
