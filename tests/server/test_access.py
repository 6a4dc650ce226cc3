import pytest

from nearkin.cli import main
from nearkin.errors import SettingError
from nearkin.server.access import Access

LIST_KEY = {"X-API-Key": "list-secret"}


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
        "GET /v1/recommendations",
        "POST /v1/recommendations",
        "GET /v1/predictions",
        "GET /v1/similar",
        "GET /v1/bought-together",
        "POST /v1/explanations",
    }
    assert len(open_to("full-secret")) == len(routes)


def test_the_list_key_learns_no_history(shop):
    asked = "/v1/recommendations?user=3&why=true"
    assert any("item " in entry["why"] for entry in shop.get(asked).json()["items"])
    reasons = [entry["why"] for entry in shop.get(asked, headers=LIST_KEY).json()["items"]]
    assert len(reasons) == 10 and not any(map(str.isdigit, "".join(reasons)))
    assert shop.get("/v1/similar?user=3", headers=LIST_KEY).status_code == 403
    probe = {"user": "3", "only": ["1"]}
    assert shop.post("/v1/recommendations", json=probe, headers=LIST_KEY).status_code == 403


def test_only_allowed_origins_may_read_answers(shop):
    def allowed(origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "GET"}
        headers["Access-Control-Request-Headers"] = "x-api-key"
        return "access-control-allow-origin" in shop.options("/v1/items", headers=headers).headers

    assert allowed("http://localhost:1") and not allowed("http://localhost:2")
