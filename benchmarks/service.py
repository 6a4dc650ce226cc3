"""Load on `nearkin serve`, with wrk on the same machine.

python -m benchmarks.service [--data ratings.csv] [--seconds 15] [--soak MINUTES]
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import httpx
import psutil

import nearkin as nk
from benchmarks.harness import header, row
from nearkin.live import import_file

# One script for all loads. A write rates a random item for a random user.
SCRIPT = """
function init(args)
  math.randomseed(tonumber(args[3]))
  path, pause = args[1], tonumber(args[2])
end
function pick(list) return list[math.random(#list)] end
function request()
  if path ~= "write" then return wrk.format("GET", path .. pick(USERS_IN_URLS)) end
  local body = string.format('[{"user": %s, "item": %s, "rating": %s}]',
    pick(USERS), pick(ITEMS), pick(RATINGS))
  return wrk.format("POST", "/v1/interactions", {["Content-Type"] = "application/json"}, body)
end
function delay() return pause end
function done(summary, latency)
  local e = summary.errors
  print(string.format('{"rate": %f, "p50": %f, "p99": %f, "most": %f, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3, latency.max / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""
LISTS = "/v1/recommendations?n=10&user="
LISTS_WITH_REASONS = "/v1/recommendations?n=10&why=true&user="
COLUMNS = "Load", "Requests a second", "Median ms", "p99 ms", "Slowest ms", "Errors"
STEADY_WRITES = {"path": "write", "clients": 2, "pause_ms": 20}


class Service:
    def __init__(self, folder: Path, data: nk.Data, url: str, pid: int) -> None:
        self.url, self.process = url, psutil.Process(pid)
        self.client = httpx.Client(base_url=url, timeout=60, trust_env=False)
        self.users, self.items = list(map(str, data.users)), list(map(str, data.items))
        self.scale, self.random = data.scale, random.Random(0)
        tables = {
            "USERS_IN_URLS": [quote(user, safe="") for user in self.users],
            "USERS": map(json.dumps, self.users),
            "ITEMS": map(json.dumps, self.items),
            "RATINGS": [
                str(data.scale[0] + step * (data.scale[1] - data.scale[0]) / 4) for step in range(5)
            ],
        }
        self.script = folder / "load.lua"
        lines = [
            f"{name} = {{{', '.join(f'[=[{v}]=]' for v in values)}}}"
            for name, values in tables.items()
        ]
        self.script.write_text("\n".join([*lines, SCRIPT]))

    def load(self, seconds: int, path: str, clients: int, pause_ms: int = 0) -> subprocess.Popen:
        options = ["-t1", f"-c{clients}", f"-d{seconds}s", "--timeout", "10s", "-s", self.script]
        arguments = [path, str(pause_ms), str(self.random.getrandbits(30))]
        command = ["wrk", *options, self.url, "--", *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def seconds_until_seen(self) -> float:
        """From sending a write until the model that answers everyone holds it."""
        started = time.perf_counter()
        item = self.random.choice(self.items)
        rating = {"user": f"new {started}", "item": item, "rating": self.scale[1]}
        wanted = self.client.post("/v1/interactions", json=[rating]).json()["write_version"]
        while self.client.get("/health/live").json()["model_version"] < wanted:
            time.sleep(0.02)
        return time.perf_counter() - started

    def waits(self, seconds: float) -> list[float]:
        waits, end = [], time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(self.random.random() * 0.7)
            waits.append(self.seconds_until_seen())
        return waits

    def metric(self, name: str) -> float:
        return float(re.search(rf"^{name} (\S+)", self.client.get("/metrics").text, re.M)[1])


@contextmanager
def serving(data: nk.Data) -> Iterator[Service]:
    with TemporaryDirectory() as name:
        store = Path(name) / "load.db"
        import_file(data, store)
        command = [sys.executable, "-m", "nearkin", "serve", store, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
                yield Service(Path(name), data, url, server.pid)
            finally:
                server.terminate()
                sys.stderr.write(server.stderr.read())


def report(name: str, load: subprocess.Popen) -> None:
    rate, *milliseconds, errors = json.loads(load.communicate()[0].splitlines()[-1]).values()
    row(name, f"{rate:,.0f}", *(f"{each:.1f}" for each in milliseconds), errors)


def measure(service: Service, seconds: int) -> None:
    service.load(2, LISTS, 8).communicate()
    header(*COLUMNS)
    report("Lists, 8 clients", service.load(seconds, LISTS, 8))
    report("Lists, 16 clients", service.load(seconds, LISTS, 16))
    report("Lists with reasons, 4 clients", service.load(seconds, LISTS_WITH_REASONS, 4))
    waits = {"an idle service": service.waits(seconds)}
    lists, writes = service.load(seconds, LISTS, 8), service.load(seconds, **STEADY_WRITES)
    waits["full load of lists, with writes"] = service.waits(seconds - 2)
    report("Lists while refreshing each second, 8 clients", lists)
    report("The writes beside them, 2 clients that pause", writes)
    writes = service.load(seconds, "write", 32)
    waits["full load of writes"] = service.waits(seconds - 2)
    report("Single durable writes, 32 clients", writes)
    header("A write reaches other users, on", "Median s", "Slowest s", "Trials")
    for name, each in waits.items():
        row(name, f"{statistics.median(each):.2f}", f"{max(each):.2f}", len(each))
    print(f"\nMemory at the end: {service.process.memory_info().rss / 1e6:,.0f} MB")


def soak(service: Service, minutes: int) -> None:
    lists = service.load(60 * minutes, LISTS, 8)
    writes = service.load(60 * minutes, **STEADY_WRITES)
    header("Minute", "Median MB", "Most MB", "Refreshes so far")
    for minute in range(1, minutes + 1):
        sizes = []
        for _ in range(240):
            time.sleep(0.25)
            sizes.append(service.process.memory_info().rss / 1e6)
        refreshes = service.metric("nearkin_refreshes_total")
        row(minute, *(round(x) for x in (statistics.median(sizes), max(sizes), refreshes)))
    header(*COLUMNS)
    report("Lists", lists)
    report("Writes", writes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="ratings; default: a million synthetic ones")
    parser.add_argument("--seconds", type=int, default=15, help="of each load")
    parser.add_argument("--soak", type=int, metavar="MINUTES", help="watch memory under mixed load")
    options = parser.parse_args()
    if options.data:
        data = nk.read(options.data)
    else:
        data = nk.synthetic(6_000, 4_000, 1_000_000, kind="ratings", times=True)
    print(f"{data!r}")
    with serving(data) as service:
        soak(service, options.soak) if options.soak else measure(service, options.seconds)


if __name__ == "__main__":
    main()
