"""Two replicas on PostgreSQL, behind Caddy with TLS and the shipped proxy settings."""

import itertools
import os
import random
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import nearkin as nk
from nearkin.live import import_file
from tests.postgres import PASSWORD
from tests.server.processes import FULL_KEY, KEYS, free_port, proxying, serving
from tests.waiting import until

ROUNDS = int(os.environ.get("NEARKIN_KILL_ROUNDS", 2))
CADDYFILE = (Path(__file__).parents[2] / "deploy/Caddyfile").read_text()
BATCH = 3


class Deployment:
    def __init__(self, stack, folder, url):
        self._stack, self.url, self._ports = stack, url, [free_port(), free_port()]
        self.replicas, self._all = [None, None], []
        with ThreadPoolExecutor() as pool:  # Both find an empty database, and make the store.
            list(pool.map(self.start, range(2)))
        upstreams = " ".join(f"127.0.0.1:{port}" for port in self._ports)
        log, balancer = (
            re.search(rf"^\t{name} .*?^\t}}", CADDYFILE, re.M | re.S)[0]
            for name in ("log", "reverse_proxy")
        )
        balancer = balancer.replace("{$REPLICAS}", upstreams)
        self.proxy = stack.enter_context(proxying(folder, balancer, tls=True, options=log))
        self.proxy.headers.update(FULL_KEY)

    def start(self, place):
        options = "--kind", "events", "--port", self._ports[place], "--log-format", "json"
        client = self._stack.enter_context(serving(*options, NEARKIN_SOURCE=self.url, **KEYS))
        client.headers.update(FULL_KEY)
        self.replicas[place] = client
        self._all.append(client)

    def restart(self, place, number):
        self.replicas[place].process.send_signal(number)
        self.replicas[place].process.wait()
        self.start(place)

    def wait_until_well(self):
        for replica in self.replicas:
            until(lambda: replica.get("/health/ready").json()["status"] == "ok")  # noqa: B023

    def logs(self):
        return "".join(each.log() for each in [self.proxy, *self._all])


@pytest.fixture(scope="module")
def deployment(postgres, tmp_path_factory):
    with ExitStack() as stack:
        made = Deployment(stack, tmp_path_factory.mktemp("proxy"), postgres.new_database())
        import_file(nk.synthetic(200, 60, times=True), made.url)
        for replica in made.replicas:
            until(lambda: replica.get("/v1/info").json()["users"] == 200)  # noqa: B023
        yield made
        assert not re.search(f"{PASSWORD}|full-secret|shopper-", made.logs())


@contextmanager
def meanwhile(job, threads):
    """Repeat job(number) on several threads, until the block ends."""
    numbers, stop = itertools.count(), threading.Event()

    def repeat():
        while not stop.wait(0.01):
            job(next(numbers))

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            stop.set()
    for each in running:
        each.result()


def items(client, path="recommendations", **query):
    answer = client.get(f"/v1/{path}", params=query).raise_for_status().json()
    return [entry["item"] for entry in answer["items"]]


def test_every_kind_of_change_reaches_the_other_replica(deployment):
    one, other = deployment.replicas
    best = items(other, user=5)[0]

    def bought(user):
        return items(other, "buy-again", user=user)

    row, merge = {"user": "shopper-a", "item": "7"}, {"source": "shopper-a", "target": "shopper-b"}
    for name, (method, path, body), arrived in [
        ("write", ("POST", "interactions", [row]), lambda: bought("shopper-a") == ["7"]),
        ("merge", ("POST", "users/merge", merge), lambda: bought("shopper-b") == ["7"]),
        ("erasure", ("DELETE", "users?user=shopper-b", None), lambda: not bought("shopper-b")),
        (
            "stock change",
            ("PUT", "items", [{"item": best, "stock": 0}]),
            lambda: best not in items(other, user=5),
        ),
    ]:
        one.request(method, f"/v1/{path}", json=body).raise_for_status()
        started = time.monotonic()
        until(arrived)
        print(f"The {name} arrived in {time.monotonic() - started:.2f} s")

    for replica in deployment.replicas:
        replica.post("/v1/refresh").raise_for_status()
    settings = [replica.get("/v1/info").json()["settings"] for replica in deployment.replicas]
    assert settings[0] == settings[1]
    with nk.open(deployment.url, read_only=True) as live:
        fresh = nk.from_settings(settings[0]).fit(live.data.with_catalog(live.catalog))
    for user in range(20):
        wanted = [str(entry.item) for entry in fresh.recommend(user)]
        assert items(one, user=user) == items(other, user=user) == wanted


def test_a_client_reads_its_own_write_from_either_replica(deployment):
    proxy = deployment.proxy
    for at in range(20):
        row = {"user": f"shopper-{at}", "item": "7"}
        version = proxy.post("/v1/interactions", json=[row]).json()["write_version"]
        assert items(proxy, "buy-again", user=row["user"], min_version=version) == ["7"]
    refused = proxy.get("/v1/recommendations", params={"min_version": version + 1000})
    assert (refused.status_code, refused.json()["field"]) == (422, "min_version")


def test_lists_go_on_while_the_database_is_away(deployment, postgres):
    proxy, row = deployment.proxy, {"user": "shopper-c", "item": "7"}
    postgres.crash()
    try:
        for replica in deployment.replicas:
            until(lambda: replica.get("/health/ready").json()["database_error"])  # noqa: B023
            assert replica.get("/health/ready?writes=true").status_code == 503
            refused = replica.post("/v1/interactions", json=[row])
            assert refused.status_code == 503 and PASSWORD not in refused.text
        health = proxy.get("/health/ready")
        assert health.json()["status"] == "degraded" and "postgresql" not in health.text
        assert len(items(proxy, user=5, why=True)) == len(items(proxy, user=6)) == 10
    finally:
        postgres.start()
    deployment.wait_until_well()
    assert proxy.post("/v1/interactions", json=[row]).json()["changed"] == 1


def test_killing_loses_no_acknowledged_write_and_counts_none_twice(deployment, postgres):
    acknowledged, chance = [], random.Random(0)

    def write(number):
        user = f"shopper-k{number}"
        rows = [{"user": user, "item": item, "id": f"{user}-{item}"} for item in range(BATCH)]
        while (answer := deployment.proxy.post("/v1/interactions", json=rows)).is_error:
            assert answer.status_code in (502, 503), answer.text
            time.sleep(0.05)
        acknowledged.append(user)

    with meanwhile(write, 4):
        for round in range(ROUNDS):
            wanted = len(acknowledged) + chance.randint(10, 40)
            until(lambda: len(acknowledged) >= wanted)  # noqa: B023
            if round % 2:
                postgres.crash()
                postgres.start()
            else:
                deployment.restart(round // 2 % 2, signal.SIGKILL)
    deployment.wait_until_well()
    with nk.open(deployment.url, read_only=True) as live:
        stored = dict(live.interactions()["user"].value_counts().rows())
        pairs = len(live.data)
    assert {stored.get(user) for user in acknowledged} == {BATCH}
    for replica in deployment.replicas:
        replica.post("/v1/refresh").raise_for_status()
        assert replica.get("/v1/info").json()["pairs"] == pairs
    print(f"{len(acknowledged):,} acknowledged batches in {ROUNDS} rounds")


def test_restarting_the_replicas_in_turn_fails_no_list(deployment):
    answered = []

    def ask(number):
        ways = {"params": {"user": 5}}, {"json": {"history": [7]}}
        method = ("GET", "POST")[number % 2]
        answer = deployment.proxy.request(method, "/v1/recommendations", **ways[number % 2])
        answered.append(len(answer.raise_for_status().json()["items"]))

    with meanwhile(ask, 3):
        for place in range(2):
            deployment.restart(place, signal.SIGTERM)
    assert set(answered) == {10}
    print(f"{len(answered):,} lists")
