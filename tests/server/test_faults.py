import itertools
import os
import random
import resource
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil

import nearkin as nk

CLIENTS, BATCH = 8, 3
KILL_ROUNDS = int(os.environ.get("NEARKIN_KILL_ROUNDS", 3))


def write_until_signal(client, name, number, pause):
    """The batches that were acknowledged before the signal took effect."""
    acknowledged, flowing = [], threading.Event()

    def write(writer):
        with suppress(httpx.TransportError):
            for at in itertools.count():
                user = f"{name}-{writer}-{at}"
                rows = [
                    {"user": user, "item": item, "id": f"{user}-{item}"} for item in range(BATCH)
                ]
                client.post("/v1/interactions", json=rows).raise_for_status()
                acknowledged.append(user)
                flowing.set()

    with ThreadPoolExecutor(CLIENTS) as pool:
        writers = pool.map(write, range(CLIENTS))
        flowing.wait(60)
        time.sleep(pause)
        client.process.send_signal(number)
        list(writers)
    client.process.wait()
    assert acknowledged
    return acknowledged


def check_store(store, acknowledged):
    with nk.open(store, read_only=True) as live:
        rows = dict(live.interactions()["user"].value_counts().rows())
    assert set(acknowledged) <= set(rows)
    assert set(rows.values()) == {BATCH}


def test_sigkill_loses_no_acknowledged_write(server, tmp_path):
    store, acknowledged, chance = tmp_path / "shop.db", [], random.Random(0)
    for round in range(KILL_ROUNDS):
        with server(store, "--kind", "events", "--refresh-every", 0.05) as client:
            acknowledged += write_until_signal(client, round, signal.SIGKILL, chance.random() / 2)
    check_store(store, acknowledged)
    with closing(sqlite3.connect(store)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(f"{len(acknowledged):,} acknowledged batches in {KILL_ROUNDS} rounds")


def test_sigterm_ends_cleanly_and_no_key_was_logged(serve, tmp_path):
    client = serve(tmp_path / "shop.db", "--kind", "events", NEARKIN_API_KEY="right-secret")
    assert client.get("/v1/info", headers={"X-API-Key": "wrong-secret"}).status_code == 401
    client.headers["X-API-Key"] = "right-secret"
    acknowledged = write_until_signal(client, "a", signal.SIGTERM, 0.1)
    assert client.process.returncode == 0
    assert "secret" not in client.log() and client.log().splitlines()[-1].startswith("Serving")
    assert not (tmp_path / "shop.db-wal").exists()
    check_store(tmp_path / "shop.db", acknowledged)


def test_a_disk_that_takes_no_more_loses_nothing_and_leaves_reads_working(serve, tmp_path):
    client, acknowledged = serve(tmp_path / "shop.db", "--kind", "events"), []
    process = psutil.Process(client.process.pid)

    def write(user):
        return client.post("/v1/interactions", json=[{"user": user, "item": i} for i in "abc"])

    process.rlimit(resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
    while (response := write(user := f"u{len(acknowledged)}")).status_code == 200:
        acknowledged.append(user)
    assert response.status_code == 507 and "disk is full" in response.json()["error"]
    health = client.get("/health/ready").json()
    assert health["status"] == "degraded" and "disk is full" in health["write_error"]
    assert client.get("/health/ready?writes=true").status_code == 503
    assert "nearkin_writes_failing 1.0" in client.get("/metrics").text
    assert client.get("/v1/interactions", params={"user": user}).json()["interactions"] == []
    assert len(client.get("/v1/interactions?user=u0").json()["interactions"]) == BATCH
    assert client.post("/v1/refresh").status_code == 200
    assert len(client.get("/v1/recommendations?user=new").json()["items"]) == BATCH

    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert write(user).status_code == 200
    assert client.get("/health/ready?writes=true").json()["status"] == "ok"
    client.process.kill()
    check_store(tmp_path / "shop.db", [*acknowledged, user])


def test_a_failed_refresh_shows_in_health_and_metrics(serve, tmp_path):
    # These settings need times. An empty store passes that check, and an untimed row fails it.
    client = serve(tmp_path / "shop.db", "--kind", "events", "--model", "user", "--half-life", 7)
    client.post("/v1/interactions", json=[{"user": "ann", "item": "a"}])
    assert client.post("/v1/refresh").status_code == 503
    health = client.get("/health/ready").json()
    assert (health["status"], health["pending_writes"]) == ("degraded", 1)
    assert "needs times" in health["refresh_error"]
    assert "nearkin_refresh_failing 1.0" in client.get("/metrics").text
    assert client.get("/v1/recommendations?user=ann").status_code == 200
    client.post("/v1/interactions", json=[{"user": "bob", "item": "a", "time": 1.7e9}])
    assert client.post("/v1/refresh").status_code == 200
    assert client.get("/health/ready").json()["status"] == "ok"
