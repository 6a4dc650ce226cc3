"""The service as a process: connections, logs, workers, reloading and proxies."""

import asyncio
import json
import re
import socket
import sys
from contextlib import ExitStack
from urllib.parse import urljoin

import psutil
import pytest

import nearkin as nk
from nearkin.cli.commands.serve import port_of
from nearkin.errors import SettingError
from nearkin.live import import_file
from nearkin.server.process.running import bind
from tests.server.processes import FULL_KEY, KEYS
from tests.waiting import until

# The command with few file descriptors, little patience, no uvloop, and queries that can fail.
STRAINED = """
import resource, sys, threading
resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
sys.modules["uvloop"] = None
from nearkin.server.process import connections
connections.HEAD_SECONDS = connections.BODY_SECONDS = 1
from nearkin.live import Recommender
Recommender.similar_users = lambda self, user, *_, **__: {}[user]
recommend = Recommender.recommend
def off_the_loop(*arguments, history=None, **options):
    assert len(history or ()) < 1000 or threading.current_thread() is not threading.main_thread()
    return recommend(*arguments, history=history, **options)
Recommender.recommend = off_the_loop
from nearkin.__main__ import start
start()
"""


@pytest.fixture(scope="module")
def strained(server):
    options = "--log-format", "json", "--root-path", "recs/"
    with server(*options, program=[sys.executable, "-c", STRAINED], **KEYS) as client:
        client.headers.update(FULL_KEY)
        yield client


def connect(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)


def is_closed(connection):
    try:
        return connection.recv(1000) == b""
    except ConnectionResetError:
        return True


def metrics(client):
    lines = [line.rsplit(" ", 1) for line in client.get("/metrics").text.splitlines()]
    return {name: float(value) for name, value in lines if not name.startswith("#")}


def test_a_request_that_never_ends_is_closed_and_an_idle_connection_is_kept(strained):
    head = b"POST /v1/interactions HTTP/1.1\r\nX-API-Key: full-secret\r\nContent-Length: 9\r\n"
    with ExitStack() as stack:
        idle, *silent = (stack.enter_context(connect(strained)) for _ in range(4))
        idle.sendall(b"HEAD /health/live HTTP/1.1\r\n\r\n")
        assert b"200 OK" in idle.recv(1000)
        for connection, sent in zip(silent, [b"", head, head + b"\r\n[{"], strict=True):
            connection.sendall(sent)
        assert all(map(is_closed, silent))
        idle.sendall(b"HEAD /health/live HTTP/1.1\r\n\r\n")
        assert b"200 OK" in idle.recv(1000)


def test_more_connections_than_descriptors_do_not_block_the_probes(strained):
    with ExitStack() as stack:
        for _ in range(300):
            connection = stack.enter_context(connect(strained))
            connection.sendall(b"HEAD /health/live HTTP/1.1\r\n\r\n")
            assert b"200 OK" in connection.recv(1000)


def test_a_long_history_leaves_the_loop_free(strained):
    for lines in 1, 1, 1, 10_000:
        history = [{"item": 1, "time": f"31/01/2024 15:{at % 60:02}"} for at in range(lines)]
        assert strained.post("/v1/recommendations", json={"history": history}).json()["items"]


def test_answers_are_sent_without_delay_on_pythons_own_loop():
    async def option():
        found = asyncio.Future()

        def accepted(_, writer):
            own = writer.get_extra_info("socket")
            found.set_result(own.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))
            writer.close()

        listener = bind("127.0.0.1", 0)
        async with await asyncio.start_server(accepted, sock=listener):
            with socket.create_connection(listener.getsockname()):
                return await found

    assert asyncio.run(option())


def test_the_log_is_json_with_request_ids_and_no_secrets(strained):
    given = strained.get("/v1/recommendations?user=kim-77", headers={"X-Request-ID": "mine-1"})
    assert given.headers["X-Request-ID"] == "mine-1"
    strained.get("/v1/kim-77", headers={"X-API-Key": "wrong-secret", "X-Request-ID": "kim-77 !"})
    failed = strained.get("/v1/similar?user=kim-77")
    assert failed.status_code == 500 and "kim-77" not in failed.text
    until(lambda: '"status": 500' in strained.log())
    assert "secret" not in strained.log() and "kim-77" not in strained.log()
    lines = [json.loads(line) for line in strained.log().splitlines()]
    [line] = [each for each in lines if each.get("request_id") == "mine-1"]
    assert (line["route"], line["status"]) == ("/v1/recommendations", 200)
    [error] = [each for each in lines if each["level"] == "error"]
    assert (error["error"], error["request_id"]) == ("KeyError", failed.headers["X-Request-ID"])


@pytest.mark.parametrize("directive", ["handle_path", "handle"])
def test_the_docs_work_under_a_prefix_whether_or_not_it_is_stripped(strained, proxy, directive):
    client = proxy(f"{directive} /recs/* {{\nreverse_proxy {strained.base_url.netloc.decode()}\n}}")
    page = client.get("/recs/docs")
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page.text)
    assert len(links) == 4 and all(client.get(page.url.join(link)).content for link in links)
    schema = client.get("/recs/openapi.json")
    base = urljoin(str(schema.url), schema.json()["servers"][0]["url"])
    assert client.get(f"{base}v1/info", headers=FULL_KEY).json()["kind"] == "ratings"


def test_the_port_that_kubernetes_sets_for_a_service_is_not_ours():
    assert (port_of("tcp://10.0.0.7:80"), port_of("81")) == (8000, 81)
    with pytest.raises(SettingError, match="65535"):
        port_of("http")


def test_workers_answer_as_one_and_are_replaced(serve, tmp_path):
    import_file(nk.synthetic(50, 30, times=True), tmp_path / "shop.db")
    client = serve(tmp_path / "shop.db", "--workers", 2, "--refresh-every", 1000)
    client.headers["Connection"] = "close"  # So that either worker may get the next request.

    answering, asked = set(), 0
    while len(answering) < 2 or asked < 20:
        asked += 1
        user = f"new-{asked}"
        client.post("/v1/interactions", json=[{"user": user, "item": 3}]).raise_for_status()
        again = client.get("/v1/buy-again", params={"user": user})
        assert [entry["item"] for entry in again.json()["items"]] == ["3"]
        answering.add(again.headers["X-Request-ID"].partition("-")[0])
    version = client.post("/v1/refresh").json()["model_version"]
    assert {client.get("/health/live").json()["model_version"] for _ in range(20)} == {version}
    counted = metrics(client)
    labels = 'method="GET",route="/v1/buy-again",status="200"'
    assert counted[f"nearkin_request_seconds_count{{{labels}}}"] == asked
    assert counted['nearkin_answers_total{source="history"}'] == asked
    assert counted["nearkin_workers"] == 2

    with pytest.raises(SettingError, match="another --host or --port"):
        bind("127.0.0.1", client.base_url.port)

    def workers():
        children = psutil.Process(client.process.pid).children()
        return [each for each in children if "--multiprocessing-fork" in each.cmdline()]

    workers()[0].kill()
    until(lambda: "Starting another" in client.log())
    assert client.get("/health/live").status_code == 200
    until(lambda: metrics(client)["nearkin_workers"] == 2)
    last = workers()
    client.process.terminate()
    assert client.process.wait() == 0 and not any(each.is_running() for each in last)


def test_a_replaced_model_or_catalog_is_served_and_a_bad_one_is_not(serve, tmp_path):
    path, stock = tmp_path / "shop.nearkin", tmp_path / "stock.csv"
    nk.Popular().fit([("ann", "tea"), ("bob", "tea"), ("bob", "jam")]).save(path)
    stock.write_text("item,stock\ntea,4\n")
    client = serve(path, "--items", stock, "--refresh-every", 0.05)

    def listed():
        return [entry["item"] for entry in client.get("/v1/recommendations").json()["items"]]

    assert listed() == ["tea", "jam"]
    refused = client.put("/v1/items", json=[{"item": "tea", "available": False}])
    assert refused.status_code == 403 and "--items" in refused.json()["error"]
    stock.write_text("item,stock\ntea,0\n")
    until(lambda: listed() == ["jam"])

    for bad in path.read_bytes()[:300], b"user,item\nann,coal\n":
        path.write_bytes(bad)
        assert client.post("/v1/refresh").status_code == 503
        assert client.get("/health/ready").json()["status"] == "degraded"
        assert listed() == ["jam"]

    nk.Popular().fit([("ann", "oats")]).save(path)
    assert client.post("/v1/refresh").status_code == 200
    assert listed() == ["oats"]
    assert client.get("/health/ready").json()["status"] == "ok"
