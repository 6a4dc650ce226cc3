"""One case of rules gives one list through the library, the command, a store and HTTP."""

import json

import pytest

import nearkin as nk
from nearkin.cli import main
from tests.lists.conftest import catalog, orders  # noqa: F401
from tests.server.processes import serving

RULES = {
    "where": ["price<=20", "category=tea|toys"],
    "boost": {"brand=Zed": 3},
    "cap": {"brand": 6},
    "pin": ["155", "100", "101"],
    "exclude": ["31", "32"],
    "session": ["70", "71"],
}
SPELLED = RULES | {"boost": ["brand=Zed:3"], "cap": ["brand:6"]}


def test_every_interface_gives_the_same_list(orders, catalog, tmp_path, capsys):  # noqa: F811
    orders.write_parquet(log := tmp_path / "orders.parquet")
    catalog.write_parquet(items := tmp_path / "items.parquet")
    store, lists = tmp_path / "shop.db", {}
    assert main(["import", str(log), "--items", str(items), "--store", str(store)]) == 0

    flags = [word for name, values in SPELLED.items() for word in (f"--{name}", *values)]
    for name, source in ("command", [log, "--items", items]), ("command on a store", [store]):
        capsys.readouterr()
        main(["recommend", *map(str, source), "--user", "5", *flags, "--format", "json"])
        lists[name] = json.loads(capsys.readouterr().out)
    with nk.open(store) as live:
        lists["store"] = live.recommend(5, **RULES).to_frame().to_dicts()
    with serving(store) as client:
        path = "/v1/recommendations"
        lists["GET"] = client.get(path, params={"user": 5, **SPELLED}).json()["items"]
        lists["POST"] = client.post(path, json={"user": 5, **RULES}).json()["items"]

    expected = nk.fit(nk.read(log, items=items)).recommend(5, **RULES)
    assert {"pinned", "boosted", "neighbors"} <= {entry.source for entry in expected}
    for name, rows in lists.items():
        found = [(str(row["item"]), row["score"], row["source"]) for row in rows]
        assert found == [(str(e.item), pytest.approx(e.score), e.source) for e in expected], name
