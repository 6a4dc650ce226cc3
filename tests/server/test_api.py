import json

import pytest

import nearkin as nk
from nearkin.server import limits

ODD_IDS = ["a/b c", "../x?y=1&z#", "100%+", "李 明", "مرحبا", "🙂", "007", "a,b", "<b>'\"", "x\0y"]


def get(client, path, **query):
    response = client.get(f"/v1/{path}", params=query)
    assert response.status_code == 200, response.text
    assert isinstance(response.json()["model_version"], int)
    return response.json()


def listed(client, **query):
    return [entry["item"] for entry in get(client, "recommendations", **query)["items"]]


def test_a_data_file_answers_as_the_library_does_and_takes_no_writes(serve, tmp_path):
    nk.demo_data().to_frame().rename({"value": "rating"}).write_parquet(tmp_path / "r.parquet")
    client, model = serve(tmp_path / "r.parquet"), nk.fit(tmp_path / "r.parquet")

    def rows(results):
        return [
            row._asdict() | {row._fields[0]: str(row[0]), "source": row.source} for row in results
        ]

    wanted = model.recommend(1, 5, exclude=[3, 4])
    assert get(client, "recommendations", user=1, n=5, exclude=[3, 4])["items"] == rows(wanted)
    asked = {"history": [{"item": 3, "rating": 5}, {"item": "nowhere"}]}
    answer = client.post("/v1/recommendations", json=asked).json()
    assert answer["items"] == rows(model.recommend(history={3: 5}))
    assert answer["unknown_items"] == ["nowhere"]
    assert get(client, "predictions", user=1, item=2)["prediction"] == model.predict(1, 2).value
    assert get(client, "similar", item=2)["neighbors"] == rows(model.similar_items(2))
    assert get(client, "similar", user=2)["neighbors"] == rows(model.similar_users(2))
    assert len(get(client, "interactions", user=1)["interactions"]) == model.data.pairs.lengths[0]
    assert get(client, "items", q="17")["items"][0]["item"] == "17"
    for refused in (
        client.post("/v1/interactions", json=[{"user": 1, "item": 2, "rating": 3}]),
        client.delete("/v1/users?user=1"),
        client.put("/v1/items", json=[]),
    ):
        assert refused.status_code == 403 and "nearkin import" in refused.json()["error"]


def test_a_write_counts_at_once_and_then_for_everyone(demo):
    first = listed(demo, user="5")[0]
    rows = [{"user": user, "item": first, "rating": 5} for user in ("5", "newcomer")]
    written = demo.post("/v1/interactions", json=rows).json()
    assert written["changed"] == 2 and first not in listed(demo, user="5")
    assert get(demo, "recommendations", user="newcomer")["items"][0]["source"] == "neighbors"
    assert demo.post("/v1/refresh").json()["model_version"] >= written["write_version"]
    assert get(demo, "users", q="newcomer")["users"] == [
        {"user": "newcomer", "items": 1, "rows": 1}
    ]
    demo.delete("/v1/interactions", params={"user": "5", "item": first})
    assert first in listed(demo, user="5")


def test_a_forgotten_user_is_gone_at_once(demo):
    near = get(demo, "similar", user="9")["neighbors"][0]["id"]
    assert demo.delete("/v1/users", params={"user": near}).json()["changed"] > 0
    assert near not in [each["id"] for each in get(demo, "similar", user="9", n=1000)["neighbors"]]
    assert near not in [each["user"] for each in get(demo, "users", q=near, n=1000)["users"]]
    assert get(demo, "interactions", user=near)["interactions"] == []
    assert listed(demo, user=near) == listed(demo)


def test_an_unavailable_item_leaves_lists_at_once(demo):
    before = listed(demo, user="11")
    demo.put("/v1/items", json=[{"item": before[0], "available": False}])
    after = listed(demo, user="11")
    assert before[0] not in after and len(after) == 10
    demo.put("/v1/items", json=[{"item": before[0], "available": True}])


def test_odd_ids_work_everywhere(demo):
    rows = [
        {"user": user, "item": item, "rating": 5 - at % 2}
        for user in ODD_IDS
        for at, item in enumerate(ODD_IDS)
        if item != user
    ]
    assert demo.post("/v1/interactions", json=rows).status_code == 200
    demo.put(
        "/v1/items", json=[{"item": id, "title": f"T {id}", "categories": [id]} for id in ODD_IDS]
    )
    demo.post("/v1/refresh")
    for id in ODD_IDS:
        others = set(ODD_IDS) - {id}
        [entry] = get(demo, "recommendations", user=id, category=id, why=True)["items"]
        assert (entry["item"], entry["title"]) == (id, f"T {id}")
        assert id not in listed(demo, user=id, exclude=[id])
        assert {row["item"] for row in get(demo, "interactions", user=id)["interactions"]} == others
        assert {near["id"] for near in get(demo, "similar", user=id)["neighbors"]} == others
        similar = get(demo, "similar", item=id)["neighbors"]
        assert {near["id"] for near in similar if near["common"]} <= others
        assert get(demo, "predictions", user=id, item=id)["source"] == "neighbors"
        assert get(demo, "explanations", user=id, item=id)["source"] == "neighbors"
        assert get(demo, "items", q=id)["items"][0]["item"] == id
    for id, other in zip(ODD_IDS, reversed(ODD_IDS), strict=True):
        assert demo.delete("/v1/interactions", params={"user": id, "item": other}).json()["changed"]
        assert demo.delete("/v1/users", params={"user": id}).json()["changed"]


def test_reasons_add_up_and_say_nothing_of_small_groups(demo):
    for entry in get(demo, "recommendations", user="7", why=True, n=3)["items"]:
        told = get(demo, "explanations", user="7", item=entry["item"])
        assert told["why"] and entry["why"]
        for whole in (told["ranking"], told["rating"]):
            assert sum(p["contribution"] for p in whole["parts"]) == pytest.approx(whole["total"])

    rows = [("kim-77", "rare-1"), ("kim-77", "rare-2"), ("lou-78", "rare-1"), ("lou-78", "rare-2")]
    rows.append(("me", "rare-1"))
    demo.post("/v1/interactions", json=[{"user": u, "item": i, "rating": 5} for u, i in rows])
    demo.post("/v1/refresh")
    told = get(demo, "explanations", user="me", item="rare-2")
    assert told["source"] == "neighbors" and not any(map(str.isdigit, told["why"]))
    assert not any(word in json.dumps(told) for word in ("kim-77", "lou-78", "rare-1", "2 people"))


def test_events_count_once_by_id(shop):
    event = {"user": "u", "item": "1", "quantity": 2, "basket": "b", "id": "e-1", "time": 1.7e9}
    assert [shop.post("/v1/interactions", json=[event]).json()["changed"] for _ in "12"] == [1, 0]
    clash = shop.post("/v1/interactions", json=[{"user": "u", "item": "2"}, event | {"item": "3"}])
    assert (clash.status_code, clash.json()["field"]) == (409, "body[1].id")
    [row] = get(shop, "interactions", user="u")["interactions"]
    assert (row["quantity"], row["basket"], row["time"]) == (2, "b", 1.7e9)
    assert get(shop, "buy-again", user="u")["items"][0]["item"] == "1"
    assert shop.get("/v1/predictions?user=u&item=1").status_code == 422


GOOD = {"user": "refused", "item": "1", "rating": 3}


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("recommendations?user=1&n=1001", None, 422, "n"),
        ("recommendations?user=1&n=101&why=true", None, 422, "n"),
        ("recommendations?user=", None, 422, "user"),
        ("recommendations?usr=1", None, 422, "usr"),
        ("recommendations?user=1&category=Horor", None, 422, "category"),
        ("predictions?user=1", None, 422, "item"),
        ("similar", None, 422, "item"),
        ("nothing", None, 404, None),
        ("recommendations", {"history": [{"item": 1, "rating": 9}]}, 422, "history[0].rating"),
        ("interactions", [GOOD, GOOD | {"rating": 9}], 422, "body[1].rating"),
        ("interactions", [GOOD, GOOD | {"rating": float("nan")}], 422, "body[1].rating"),
        ("interactions", [GOOD, GOOD | {"rating": True}], 422, "body[1].rating"),
        ("interactions", [GOOD, GOOD | {"item": "\ud800"}], 422, "body[1].item"),
        ("interactions", [GOOD, GOOD | {"time": 1e300}], 422, "body[1].time"),
        ("interactions", [GOOD] * (limits.BATCH_ROWS + 1), 422, "body"),
        ("interactions", "x" * limits.BODY_BYTES, 413, "body"),
    ],
    ids=lambda value: str(value)[:40] if isinstance(value, str) else None,
)
def test_errors_name_the_field_and_store_nothing(demo, path, body, status, field):
    headers = {"Content-Type": "application/json"}
    content = None if body is None else json.dumps(body)
    response = demo.request(
        "POST" if body else "GET", f"/v1/{path}", content=content, headers=headers
    )
    assert (response.status_code, response.json()["field"]) == (status, field)
    assert get(demo, "interactions", user="refused")["interactions"] == []


def test_bodies_that_cannot_be_read(demo):
    def status(content, kind="application/json"):
        response = demo.post("/v1/interactions", content=content, headers={"Content-Type": kind})
        assert response.json()["error"]
        return response.status_code

    assert status(b"[{") == status(b"[" * 100_000) == status(b"\xff\xff\xff") == 400
    assert status(json.dumps([GOOD]), "text/plain") == 415
    assert status(iter([b" " * (1 << 20)] * 5)) == 413


def test_another_method_or_a_parameter_in_the_wrong_place_is_refused(demo):
    assert demo.put("/v1/trending").headers["Allow"] == "GET, HEAD, POST"
    assert demo.post("/v1/recommendations?n=3", json={}).json()["field"] == "n"
    assert demo.get("/v1/recommendations?user=1&user=2").json()["field"] == "user"
    for path, methods in demo.get("/openapi.json").json()["paths"].items():
        for method in methods:
            refused = demo.request(method, f"{path}?colour=red")
            assert (refused.status_code, refused.json()["field"]) == (422, "colour")


def test_health_and_metrics(demo):
    listed(demo, user="stranger")
    assert demo.get("/health/live").json()["status"] == "ok"
    assert demo.get("/health/ready").json()["status"] == "ok"
    lines = [line.rsplit(" ", 1) for line in demo.get("/metrics").text.splitlines()]
    metrics = {name: float(value) for name, value in lines if not name.startswith("#")}
    assert 0 < metrics["nearkin_fallback_share"] <= 1
    assert metrics["nearkin_refresh_lag_seconds"] >= 0
    labels = 'method="GET",route="/v1/recommendations",status="200"'
    assert metrics[f"nearkin_request_seconds_count{{{labels}}}"] >= 1
