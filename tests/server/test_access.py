import re
from pathlib import Path

import pytest

from nearkin.cli import main
from nearkin.errors import SettingError
from nearkin.server.access import Access
from tests.server.processes import FULL_KEY, KEYS, LIST_KEY

LISTS = "recommendations", "similar", "bought-together", "buy-again", "trending", "new-arrivals"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_only_loopback_is_served_without_a_key(host):
    with pytest.raises(SettingError, match="NEARKIN_API_KEY"):
        Access().check_address(host)
    Access("key").check_address(host)


def test_settings_that_cannot_work_are_refused(demo, capsys, monkeypatch):
    monkeypatch.delenv("NEARKIN_API_KEY", raising=False)
    for arguments, words in (
        (["--list-key", "hush"], "needs a full key"),
        (["--api-key", "hush", "--list-key", "hush"], "must differ"),
        (["--api-key", "hush hush"], "no spaces"),
        (["--api-key", "hush", "--allow-origin", "shop.example/x"], "not an origin"),
        (["--port", str(demo.base_url.port)], "another --host or --port"),
    ):
        assert main(["serve", *arguments]) == 2
        said = capsys.readouterr().err
        assert words in said and "hush" not in said


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_a_key_other_pages_can_neither_read_nor_write(demo, headers):
    assert demo.get("/v1/interactions?user=1", headers=headers).status_code == 403
    assert demo.delete("/v1/users?user=1", headers=headers).status_code == 403
    assert demo.get("/v1/interactions?user=1").json()["interactions"]


def test_every_route_needs_the_key_and_the_list_key_opens_only_lists(shop):
    paths = shop.get("/openapi.json").json()["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path]]

    def open_to(key):
        answers = {route: shop.request(*route, headers={"X-API-Key": key}) for route in routes}
        return {" ".join(route) for route, a in answers.items() if a.status_code not in (401, 403)}

    assert open_to("") == open_to("full-secre") == {"GET /health/live", "GET /health/ready"}
    assert open_to("list-secret") - open_to("") == {
        "GET /v1/info",
        "GET /v1/items",
        "GET /v1/predictions",
        *(
            f"{method} /v1/{path}"
            for method in ("GET", "POST")
            for path in (*LISTS, "explanations")
        ),
    }
    assert len(open_to("full-secret")) == len(routes)


def test_the_list_key_needs_the_users_own_token(shop):
    page = (Path(__file__).parents[2] / "docs/service.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], documented := {})
    sign = documented["token"]
    issued = shop.post("/v1/tokens", json={"user": 3}).json()["token"]
    later = f"9{issued}"
    wrong = ["", "1.", later, sign("list-secret", "3"), sign("full-secret", "4")]
    for path in "recommendations", "buy-again", "explanations":
        asked = {"user": "3"} | ({"item": "1"} if path == "explanations" else {})
        for method, where in ("GET", "params"), ("POST", "json"):

            def status(token):
                headers = LIST_KEY | {"X-User-Token": token}
                sent = {where: asked}  # noqa: B023
                return shop.request(method, f"/v1/{path}", headers=headers, **sent).status_code  # noqa: B023

            assert status(issued) == status(sign("full-secret", "3")) == 200
            assert {status(each) for each in [*wrong, sign("full-secret", "3", -5)]} == {403}

    # An answer must not tell whether someone is a customer, nor who is like them.
    known, made_up = (
        shop.get("/v1/predictions", params={"user": user, "item": 1}, headers=LIST_KEY)
        for user in ("3", "nobody")
    )
    assert (known.status_code, known.json()["error"]) == (403, made_up.json()["error"])
    assert shop.get("/v1/similar?user=3", headers=LIST_KEY | {"X-User-Token": issued}).is_error


@pytest.mark.parametrize("kind", ["events", "ratings"])
def test_the_list_key_sees_nothing_that_rests_on_one_person(serve, tmp_path, kind):
    # Kim alone has "rare" and "secret", and of ten common items, the first five.
    rows = [(f"u{u}", f"c{i}", 3 + i % 3, u) for u in range(40) for i in range(10) if (u + i) % 4]
    hers = ["rare", "secret", *(f"c{i}" for i in range(5))]
    rows += [("kim", item, 5, 40 + day) for item in hers for day in range(3)]
    lines = [f"{u},{i},{v},{1.7e9 + 86_400 * day}" for u, i, v, day in rows]
    value = "rating" if kind == "ratings" else "quantity"
    (tmp_path / "log.csv").write_text("\n".join([f"user,item,{value},time", *lines]))
    client = serve(tmp_path / "log.csv", **KEYS)

    def ask(path, key=LIST_KEY, **body):
        answer = client.post(f"/v1/{path}", json=body, headers=key).raise_for_status().json()
        return answer.get("items", answer.get("neighbors", answer))

    assert "secret" in str(ask("recommendations", FULL_KEY, history=["rare"], n=1000))
    assert ask("similar", item="rare") == ask("similar", item="made-up") == []
    for field in "history", "session":
        for common in [], ["c9"]:
            probe, control = ({field: [*common, last], "why": True} for last in ("rare", "made-up"))
            assert ask("recommendations", **probe) == ask("recommendations", **control)
    for item in "c0", "c8", "secret":
        probe, control = (ask("explanations", history=[h], item=item) for h in ("rare", "made-up"))
        assert probe == control
    probe, control = (ask("explanations", history=["c0"], item=i) for i in ("rare", "made-up"))
    assert probe == control

    lists = {"recommendations": {"history": ["c0"]}, "similar": {"item": "c0"}}
    lists |= {"trending": {}, "new-arrivals": {}}
    if kind == "events":
        assert ask("bought-together", item="rare") == []
        lists["bought-together"] = {"item": "c0", "min_support": 1}
    for path, body in lists.items():
        for rules in {}, {"pin": ["secret"]}, {"only": ["secret"]}:
            assert "secret" not in str(ask(path, n=1000, **body, **rules))
        lowered = client.post(f"/v1/{path}", json=body | {"min_people": 1}, headers=LIST_KEY)
        assert lowered.status_code == 403
    for query in "n=1000", "q=secret", "item=secret":
        assert "secret" not in client.get(f"/v1/items?{query}", headers=LIST_KEY).text
        assert "secret" in client.get(f"/v1/items?{query}", headers=FULL_KEY).text


def test_only_allowed_origins_may_read_answers(shop):
    def allowed(origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "GET"}
        headers["Access-Control-Request-Headers"] = "x-api-key, x-user-token"
        return "access-control-allow-origin" in shop.options("/v1/items", headers=headers).headers

    assert allowed("http://localhost:1") and not allowed("http://localhost:2")
    assert allowed("https://shop.example")
