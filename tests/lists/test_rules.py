"""Every rule, on every list, gives what a plain filter and sort of all scores gives."""

import operator
from collections import Counter
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nearkin as nk
from nearkin.errors import SettingError

ALL = 1000
TERMS = {
    "price<=20": lambda item: item["price"] is not None and item["price"] <= 20,
    "price > 9.5": lambda item: item["price"] is not None and item["price"] > 9.5,
    "price=5|99": lambda item: item["price"] in (5, 99),
    "price!=20": lambda item: item["price"] != 20,
    "brand=acme|Zed": lambda item: item["brand"] in ("Acme", "Zed"),
    "Brand!=Zed": lambda item: item["brand"] != "Zed",
    "brand=Orb": lambda item: item["brand"] == "Orb",
    "brand=Nobody": lambda item: False,
    "category=TEA": lambda item: "tea" in item["categories"],
    "category!=toys|home": lambda item: not {"toys", "home"} & set(item["categories"]),
    "item=3|40|155": lambda item: item["item"] in (3, 40, 155),
}
some_items = st.lists(st.integers(1, 165), max_size=6)
terms = st.sampled_from(list(TERMS))
RULES = st.fixed_dictionaries(
    {},
    optional={
        "exclude": some_items,
        "only": st.lists(st.integers(1, 165), min_size=40, max_size=120),
        "category": st.sampled_from([["tea"], ["toys", "home"]]),
        "where": st.lists(terms, max_size=2),
        "boost": st.dictionaries(terms, st.sampled_from([0, 0.3, 1.7, 40]), max_size=2),
        "cap": st.dictionaries(st.sampled_from(["brand", "price", "category"]), st.integers(1, 4)),
        "pin": some_items,
    },
)
LISTS = {
    "recommend": lambda model, who, **rules: model.recommend(who, **rules),
    "session": lambda model, who, **rules: model.recommend(who, session=[7, 155], **rules),
    "buy_again": lambda model, who, **rules: model.buy_again(who, **rules),
    "similar_items": lambda model, who, **rules: model.similar_items(who, **rules),
    "bought_together": lambda model, who, **rules: model.bought_together([who, 9], **rules),
    "trending": lambda model, who, **rules: model.trending(**rules),
    "new_arrivals": lambda model, who, **rules: model.new_arrivals(**rules),
}


def expected(scores, never, catalog, n, rules):
    """(item, score, source or None) by the plainest means."""
    rows = {row["item"]: row for row in catalog.to_dicts()}

    def boost(item):
        factor = 1
        for term, by in rules.get("boost", {}).items():
            factor *= by if TERMS[term](rows[item]) else 1
        return factor

    def allowed(item):
        return (
            item in rows
            and rows[item]["available"]
            and item not in {*never, *rules.get("exclude", ())}
            and item in rules.get("only", rows)
            and ("category" not in rules or set(rules["category"]) & set(rows[item]["categories"]))
            and all(TERMS[term](rows[item]) for term in rules.get("where", ()))
            and boost(item) > 0
        )

    pins = list(filter(allowed, dict.fromkeys(rules.get("pin", ()))))
    others = [item for item in filter(allowed, scores) if item not in pins]
    others.sort(key=lambda item: -float(f"{scores[item] * boost(item):.7g}"))
    found, counts = [], Counter()
    for item in pins + others:
        groups = [
            (name, value)
            for name in rules.get("cap", ())
            for value in (rows[item]["categories"] if name == "category" else [rows[item][name]])
            if value is not None
        ]
        if len(found) < n and all(counts[group] < rules["cap"][group[0]] for group in groups):
            counts.update(groups)
            by_boost = "boosted" if boost(item) > 1 else "demoted" if boost(item) < 1 else None
            source = "pinned" if item in pins else by_boost
            found.append((item, scores.get(item, 0) * boost(item), source))
    return found


@pytest.fixture(scope="module")
def knn(model):
    return nk.ItemKNN().fit(model.corpus)


@pytest.mark.parametrize("kind", [*LISTS, "knn recommend", "knn similar_items"])
@settings(max_examples=40)
@given(rules=RULES, who=st.integers(1, 158), n=st.sampled_from([0, 1, 5, 10, 500]))
def test_rules_are_a_filter_and_a_sort(model, knn, orders, catalog, kind, rules, who, n):
    asked, ask = knn if "knn" in kind else model, LISTS[kind.removeprefix("knn ")]
    everything = {"only": range(ALL)} if "only" in rules else {}
    scores = {entry[0]: entry[1] for entry in ask(asked, who, n=ALL, **everything)}
    bought = orders.filter(user=who)["item"].to_list()
    never = {
        "recommend": bought,
        "session": [*bought, 7, 155],
        "similar_items": [who],
        "bought_together": [who, 9],
    }.get(kind.removeprefix("knn "), [])
    wanted, found = expected(scores, never, catalog, n, rules), ask(asked, who, n=n, **rules)
    assert [entry[0] for entry in found] == [item for item, _, _ in wanted]
    assert [entry[1] for entry in found] == pytest.approx([s for _, s, _ in wanted], 1e-5, 1e-7)
    marks = "pinned", "boosted", "demoted"
    assert [e.source if e.source in marks else None for e in found] == [s for *_, s in wanted]


@pytest.mark.parametrize("kind", ["recommend", "buy_again", "similar_items", "bought_together"])
@settings(max_examples=12)
@given(rules=RULES)
def test_a_batch_is_its_single_lists(model, kind, rules):
    subjects = [5, 155, 31, 5, 90, 999]
    frame = getattr(model, f"{kind}_many")(subjects, 6, **rules)
    known = subjects if kind in ("recommend", "buy_again") else subjects[:-1]
    singles = [(who, e) for who in known for e in getattr(model, kind)(who, 6, **rules)]
    assert [(row[0], row[2]) for row in frame.rows()] == [(who, e[0]) for who, e in singles]
    assert frame[:, 3].to_list() == pytest.approx([e[1] for _, e in singles], 1e-5)
    if "source" in frame:
        assert frame["source"].to_list() == [e.source for _, e in singles]


def test_many_candidates_are_ranked_as_few_are(model):
    wide = model.masked(catalog=model.catalog.updated(pl.DataFrame({"item": range(200, 1400)})))
    few, many = (wide.recommend(5, 20, only=range(40, end)) for end in (300, 1400))
    assert [entry.item for entry in few] == [entry.item for entry in many]


@pytest.mark.parametrize(
    "form", [dict, pl.DataFrame, lambda pairs: pl.DataFrame(pairs).to_pandas()]
)
def test_only_and_exclude_for_each_user(model, form):
    each = {1: [11, 12, 13, 999], "2": [40, 41, 40], 5000: [1, 2]}
    pairs = [{"user": int(user), "item": item} for user in each for item in each[user]]
    given, users = each if form is dict else form(pairs), [1, 2, 3, 5000]
    own = {int(user): items for user, items in each.items()}
    for rule in ("only", "exclude"):
        frame = model.recommend_many(users, 4, pin=[12], **{rule: given})
        for user in users:
            alone = model.recommend(user, 4, pin=[12], **{rule: own.get(user, [])})
            assert frame.filter(user=user)["item"].to_list() == [entry.item for entry in alone]
            assert model.recommend(user, 4, pin=[12], **{rule: given}) == alone


def test_this_weeks_mail_does_not_repeat_last_weeks(model):
    both, last_week = model.recommend_many(n=6), model.recommend_many(n=3)
    this_week = model.recommend_many(n=3, exclude=last_week)
    assert this_week["user", "item"].equals(both.filter(pl.col("rank") > 3)["user", "item"])


def test_explanations_add_up_under_rules_and_name_them(model):
    rules = {"boost": {"brand=Zed": 3}, "pin": [100], "variety": 0.2, "session": [60]}
    found = model.recommend(5, **rules)
    assert {"pinned", "boosted"} < {entry.source for entry in found}
    items = [entry.item for entry in found]
    told = model.explain_many(5, items, **rules)
    assert [each.ranking.total for each in told] == pytest.approx([e.score for e in found], 1e-5)
    assert [each.source for each in told] == [entry.source for entry in found]
    assert model.reasons(5, items, **rules) == [each.sentence() for each in told]
    with_reasons = model.recommend(5, why=True, **rules).to_frame()
    assert with_reasons["why"].to_list() == [each.sentence() for each in told]
    assert str(told[0]) == "It is a featured item."


def test_rules_follow_the_catalog(model):
    rules = {"where": "price<=20", "cap": {"brand": 1}, "boost": {"brand=Orb": 2}}
    first = model.recommend(5, **rules)[0].item
    for change in ({"price": 21.0}, {"available": False}, {"brand": "Orb"}, {"item": 777}):
        changed = model.catalog.updated(pl.DataFrame([{"item": first} | change]))
        fresh = model.pinned().fit(model.data.with_catalog(changed))
        found = model.masked(catalog=changed).recommend(5, **rules)
        assert [entry.item for entry in found] == [e.item for e in fresh.recommend(5, **rules)]
        assert (first in [entry.item for entry in found]) == bool({"brand", "item"} & set(change))


def test_dates_and_cells_with_several_values(model):
    more = {"item": [1, 2, 3], "added": [date(2024, m, 1) for m in (1, 2, 3)]}
    more["color"] = ["red|blue", "Red", "dark red"]
    changed = model.masked(catalog=model.catalog.updated(pl.DataFrame(more | {"available": True})))

    def passing(term):
        return sorted(map(operator.itemgetter(0), changed.trending(ALL, where=term)))

    assert passing("added>=2024-02-01") == [2, 3]
    assert passing("added<2024-02-01T00:30+01:00") == [1]
    assert passing("color=red") == [1, 2]
    with pytest.raises(SettingError, match="holds dates"):
        passing("added>2024")


@pytest.mark.parametrize(
    ("rule", "value", "words"),
    [
        ("where", "prize<20", "Did you mean 'price'"),
        ("where", "price=<20", "Did you mean 'price<=20'"),
        ("where", "brand==Acme", "Did you mean 'brand=Acme'"),
        ("where", "brand:Acme", "Did you mean 'brand=Acme'"),
        ("where", "price<cheap", "holds numbers"),
        ("where", "price<nan", "holds numbers"),
        ("where", "price<5 and price>1", "each term by itself"),
        ("where", "brand=Acme and price<5", "each term by itself"),
        ("where", "price<5|6", "alternatives"),
        ("where", "brand<Z", "compares text"),
        ("where", "price<", "lacks a value"),
        ("where", "__import__('os')=1", "Unknown attribute"),
        ("where", {"brand": "Acme"}, "list of terms"),
        ("where", ["price<1"] * 101, "at most 100"),
        ("boost", {"brnd=Acme": 2}, "Did you mean 'brand'"),
        ("boost", {"brand=Acme": -1}, "from 0 to"),
        ("boost", "brand=Acme", "brand=Acme:1.5"),
        ("cap", {"brands": 2}, "Did you mean 'brand'"),
        ("cap", {"brand": 0}, "at least 1"),
        ("category", "tee", "Did you mean 'tea'"),
        ("only", {1: 2}, "list of items for each user"),
        ("only", {1: [2]}, "for no user"),
        ("pin", {1: [2]}, "one list"),
        ("pin", range(1001), "at most 1,000"),
        ("variety", 0.5, "does not apply"),
        ("were", "price<1", "Did you mean 'where'"),
    ],
)
def test_a_bad_rule_is_named(model, rule, value, words):
    with pytest.raises(SettingError, match=words) as caught:
        model.similar_items(1, **{rule: value})
    assert caught.value.field == rule
