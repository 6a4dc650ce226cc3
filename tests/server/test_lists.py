"""Every list takes every rule, both ways, and answers as the library does."""

import random

import polars as pl
import pytest

import nearkin as nk
from nearkin.lists.rules import FIELDS, TAKEN
from nearkin.live import import_file

# By kind of list: its path, and what it is about, in HTTP and in Python.
LISTS = {
    "recommend": ("recommendations", {"user": 1}, [1]),
    "similar_items": ("similar", {"item": 1}, [1]),
    "bought_together": ("bought-together", {"item": [1, 2]}, [[1, 2]]),
    "buy_again": ("buy-again", {"user": 1}, [1]),
    "trending": ("trending", {}, []),
    "new_arrivals": ("new-arrivals", {}, []),
}
RULES = {
    "exclude": list(range(0, 30, 2)),
    "only": list(range(10)),
    "category": ["k0", "k2"],
    "where": ["price<=20", "brand=b0|b1"],
    "boost": {"brand=b1": 9.5},
    "cap": {"brand": 1},
    "pin": [28, 29],
    "exclude_seen": False,
    "variety": 1.0,
    "min_support": 9,
    "min_people": 30,
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    chance, path = random.Random(0), tmp_path_factory.mktemp("typed") / "shop.db"
    rows = [
        (user, item, chance.choice(["view", "cart", "purchase", "purchase"]), 1.7e9 + day * 86_400)
        for user in range(80)
        for day in chance.sample(range(60), 4)
        for item in chance.choices(range(30), [1 / (3 + at) for at in range(30)], k=6)
    ]
    log = pl.DataFrame(rows, ["user", "item", "event", "time"], orient="row")
    catalog = [
        {"item": at, "categories": f"k{at % 4}", "brand": f"b{at % 3}", "price": at + 0.5}
        for at in range(30)
    ]
    import_file(nk.read(log, items=pl.DataFrame(catalog)), path)
    return path


@pytest.fixture(scope="module")
def client(server, store):
    with server(store) as client:
        yield client


@pytest.fixture
def live(client, store):
    client.post("/v1/refresh")
    with nk.open(store, read_only=True) as live:
        yield live


def both_ways(client, path, fields):
    """The answers to GET and to POST."""
    texts = {
        name: [f"{key}:{number}" for key, number in value.items()]
        for name, value in fields.items()
        if isinstance(value, dict)
    }
    return client.get(f"/v1/{path}", params=fields | texts), client.post(f"/v1/{path}", json=fields)


def entries(response):
    answer = response.raise_for_status().json()
    return [tuple(entry.values())[:2] for entry in answer.get("items", answer.get("neighbors"))]


@pytest.mark.parametrize("kind", LISTS)
def test_a_rule_is_honored_or_refused(client, live, kind):
    assert RULES.keys() == FIELDS.keys()
    path, about, arguments = LISTS[kind]
    usual = {"min_support": 3} if kind == "bought_together" else {}
    lists = set()
    for name, value in RULES.items():
        answers = both_ways(client, path, about | {name: value})
        if name not in TAKEN[kind]:
            assert [(a.status_code, a.json()["field"]) for a in answers] == [(422, name)] * 2
            continue
        found = getattr(live, kind)(*arguments, **usual | {name: value})
        wanted = [(str(entry[0]), entry[1]) for entry in found]
        assert [entries(answer) for answer in answers] == [wanted, wanted]
        lists.add(tuple(wanted))
    assert len(lists) >= 5


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"where": ["prise<3"]}, "price"),
        ({"where": ["price"]}, "price"),
        ({"boost": {"brand=b1": -1}}, "number"),
        ({"cap": {"brnd": 2}}, "brand"),
        ({"category": ["k9"]}, "k0"),
        ({"variety": 2}, "0 to 1"),
    ],
)
def test_a_bad_rule_is_named(client, fields, words):
    for answer in both_ways(client, "recommendations", {"user": 1} | fields):
        assert (answer.status_code, [answer.json()["field"]]) == (422, list(fields))
        assert words in answer.json()["error"]


def test_a_session_adds_to_the_stored_history(client, live):
    wanted = [(str(entry.item), entry.score) for entry in live.recommend(1, session=[20, 21])]
    answers = both_ways(client, "recommendations", {"user": 1, "session": [20, 21]})
    assert [entries(answer) for answer in answers] == [wanted, wanted]
    assert wanted != entries(client.get("/v1/recommendations?user=1"))
    wrong = client.post("/v1/recommendations", json={"session": [1, {"item": 2, "event": "zap"}]})
    assert (wrong.status_code, wrong.json()["field"]) == (422, "session[1].event")


def test_the_signals_add_up_to_the_listed_score(client):
    fields = {"user": 1, "session": [20], "boost": {"brand=b1": 2}, "variety": 0.3}
    for item, score in entries(client.post("/v1/recommendations", json=fields)):
        for answer in both_ways(client, "explanations", fields | {"item": item}):
            told = answer.raise_for_status().json()
            for parts in told["signals"], told["ranking"]["parts"]:
                assert sum(part["contribution"] for part in parts) == pytest.approx(score, 1e-5)
                assert len({part["label"] for part in parts}) == len(parts)


def test_a_visitor_views_buys_logs_in_and_is_erased(client):
    def write(path, body):
        return client.post(f"/v1/{path}", json=body).raise_for_status().json()

    def stored(user):
        return client.get("/v1/interactions", params={"user": user}).json()["interactions"]

    rows = [{"item": 3, "event": "Viewed"}, {"item": 4}, {"item": 4, "quantity": 2}]
    write("interactions", [{"user": "visitor", "time": 1.705e9, **row} for row in rows])
    assert write("interactions", [{"basket": "guest-1", "item": 4}])["changed"] == 1
    write("users/merge", {"source": "visitor", "target": "ann"})
    assert [row["event"] for row in stored("ann")] == ["view", "purchase", "purchase"]
    assert [item for item, _ in entries(client.get("/v1/buy-again?user=ann"))] == ["4"]

    before = stored("ann")
    line = {"user": "ann", "line": before[1]["line"]}
    client.delete("/v1/interactions", params=line)
    assert stored("ann") == [before[0], before[2]]
    write("interactions/restore", line)
    assert stored("ann") == before

    assert not client.get("/v1/recommendations?user=ann").json()["unknown_user"]
    client.delete("/v1/users?user=ann")
    assert client.get("/v1/recommendations?user=ann").json()["unknown_user"]
    assert write("interactions", [{"user": "visitor", "item": 4, "time": 1.705e9}])["dropped"] == 1


def test_attributes_are_set_live_and_come_back_as_they_went_in(client):
    new = {"item": "new", "title": "Brand new", "price": 0.25, "attributes": {"brand": "b1"}}
    client.put("/v1/items", json=[new]).raise_for_status()
    [item] = client.get("/v1/items?item=new&item=nothing").json()["items"]
    assert item["attributes"] == {"brand": "b1", "price": 0.25}
    assert client.get("/v1/items?q=brand").json()["items"] == [item]
    client.put("/v1/items", json=[item]).raise_for_status()
    assert client.get("/v1/items?item=new").json()["items"] == [item]
    assert client.get("/v1/info").json()["attributes"] == {"brand": "text", "price": "number"}
    assert [item for item, _ in entries(client.get("/v1/new-arrivals?where=price<0.3"))] == ["new"]
    assert client.put("/v1/items", json=[{"item": "new", "price": "cheap"}]).status_code == 422


@pytest.mark.parametrize("served", ["client", "demo"])
def test_the_examples_in_the_docs_work_and_leave_no_trace(request, served):
    client = request.getfixturevalue(served)
    others = {"client": ["predictions"], "demo": ["buy-again", "bought-together"]}[served]

    def state():
        client.post("/v1/refresh")
        items = client.get("/v1/items?n=1000").json()["items"]
        return [item for item in items if item["available"]], client.get("/v1/info").json()["pairs"]

    before = state()
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method, about in methods.items():
            query = {
                each["name"]: each.get("example", each["schema"].get("default"))
                for each in about.get("parameters", [])
                if "example" in each or "default" in each["schema"]
            }
            body = about.get("requestBody", {}).get("content", {}).get("application/json")
            answer = client.request(method, path, params=query, json=body and body["example"])
            wanted = 422 if path.removeprefix("/v1/") in others else 200
            assert answer.status_code == wanted, (method, path, answer.text)
    assert state() == before
