"""Load on `nearkin serve`, with wrk on the same machine.

python -m benchmarks.service lists|writes [--data ratings.csv --items movies.csv] [--seconds 2]

`writes` starts a PostgreSQL server of its own, as the tests do.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from fastapi import FastAPI

import nearkin as nk
from benchmarks.harness import header, row
from nearkin.live import import_file
from tests.postgres import Postgres
from tests.server.processes import serving

# Each line of the file is a path, and after a tab the body to post, if there is one.
SCRIPT = """
function init(args)
  requests, pause = {}, tonumber(args[2])
  for line in io.lines(args[1]) do
    local path, body = line:match("([^\\t]*)\\t(.*)")
    local post = body ~= "" and {"POST", {["Content-Type"] = "application/json"}, body} or {"GET"}
    requests[#requests + 1] = wrk.format(post[1], path, post[2], post[3])
  end
  if pause == 0 then delay = nil end
end
at = 0
function request() at = at % #requests + 1; return requests[at] end
function delay() return pause end
function done(summary, latency)
  local e = summary.errors
  print(string.format('[%f, %f, %f, %d]', summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""
COLUMNS = "Requests a second", "Median ms", "p99 ms", "Errors"
REQUESTS = 50_000  # More than a load sends of writes, each of which must be new.
ROUNDS = 3

empty = FastAPI()


@empty.get("/")
async def nothing():
    return {}


class Loads:
    def __init__(self, folder, data, seconds):
        self.folder, self.seconds, self.random = folder, seconds, random.Random(0)
        self.users, self.items = list(map(str, data.users)), list(map(str, data.items))
        self.scale = data.scale
        self.titles = data.catalog.frame["title"].drop_nulls().to_list() or self.items
        (folder / "load.lua").write_text(SCRIPT)

    def lists(self):
        return f"/v1/recommendations?n=10&user={quote(self.random.choice(self.users))}\t"

    def reasons(self):
        return self.lists().replace("?", "?why=true&")

    def searches(self):
        """What someone has typed so far of a title."""
        text = self.random.choice(self.titles)[: self.random.randint(3, 14)]
        return f"/v1/items?n=10&q={quote(text)}\t"

    def written(self):
        line = {"user": self.random.choice(self.users), "item": self.random.choice(self.items)}
        return [line | ({"rating": self.random.choice(self.scale)} if self.scale else {})]

    def writes(self):
        return f"/v1/interactions\t{json.dumps(self.written())}"

    def file(self, line):
        path = self.folder / f"{self.random.getrandbits(40)}.txt"
        path.write_text("".join(f"{line()}\n" for _ in range(REQUESTS)))
        return path

    def start(self, url, file, clients=16, pause_ms=0, seconds=None):
        options = ["-t1", f"-c{clients}", f"-d{seconds or self.seconds}s", "--timeout", "10s"]
        command = ["wrk", *options, "-s", self.folder / "load.lua", str(url), "--", file]
        return subprocess.Popen([*command, str(pause_ms)], stdout=subprocess.PIPE, text=True)

    def seconds_until_in_model(self, client):
        """From sending a write until the model that answers everyone holds it."""
        started = time.perf_counter()
        wanted = client.post("/v1/interactions", json=self.written()).json()["write_version"]
        while client.get("/health/live").json()["model_version"] < wanted:
            time.sleep(0.02)
        return time.perf_counter() - started


def figures(load):
    return json.loads(load.communicate()[0].splitlines()[-1])


def cells(runs):
    rate, median, p99, _ = (statistics.median(each) for each in zip(*runs, strict=True))
    return f"{rate:,.0f}", f"{median:.1f}", f"{p99:.1f}", sum(run[3] for run in runs)


@contextmanager
def empty_service():
    options = ["--port", "0", "--no-access-log", "--lifespan", "off"]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.service:empty", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def measure_lists(loads, store, workers):
    with (
        empty_service() as plain,
        serving(store) as one,
        serving(store, "--workers", workers) as several,
    ):
        lists, reasons = loads.file(loads.lists), loads.file(loads.reasons)
        many = f"Lists, {workers} workers"
        # Each load, and the one that it is set against.
        jobs = {
            "An empty FastAPI handler": (plain, loads.file(lambda: "/\t"), None),
            "Lists": (one.base_url, lists, "An empty FastAPI handler"),
            many: (several.base_url, lists, "An empty FastAPI handler"),
            "Lists with reasons": (one.base_url, reasons, "Lists"),
            "Catalog search": (one.base_url, loads.file(loads.searches), "Lists"),
        }
        runs = {name: [] for name in jobs}
        for url, file, _ in jobs.values():
            figures(loads.start(url, file, seconds=1))
        for _ in range(ROUNDS):
            for name, (url, file, _) in jobs.items():
                runs[name].append(figures(loads.start(url, file)))
    header("Load of 16 clients", *COLUMNS, "Rate against")
    for name, (_, _, base) in jobs.items():
        pairs = zip(runs[name], runs[base or name], strict=True)
        ratio = statistics.median(own[0] / other[0] for own, other in pairs)
        row(name, *cells(runs[name]), f"{base}: {ratio:.2f}×" if base else "")


def measure_writes(loads, stores):
    results = []
    for name, store in stores.items():
        with serving(store) as client:
            url, seconds = client.base_url, 2 * loads.seconds
            lists, writes = loads.file(loads.lists), loads.file(loads.writes)
            running = (
                loads.start(url, lists, 8, 0, seconds),
                loads.start(url, writes, 2, 20, seconds),
            )
            wait = loads.seconds_until_in_model(client)
            results.append((f"{name}: lists beside steady writes, 8 clients", running[0], wait))
            figures(running[1]), running[0].wait()
            load = loads.start(url, loads.file(loads.writes), 32, 0, seconds)
            time.sleep(1)
            wait = loads.seconds_until_in_model(client)
            results.append((f"{name}: single durable writes, 32 clients", load, wait))
            load.wait()
    header("Load", *COLUMNS, "Seconds until a write is in the model")
    for name, load, wait in results:
        row(name, *cells([figures(load)]), f"{wait:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["lists", "writes"])
    parser.add_argument("--data", type=Path, help="default: a million synthetic ratings")
    parser.add_argument("--items", type=Path, help="its catalog")
    parser.add_argument("--seconds", type=int, default=2, help="of each load")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    if options.data:
        data = nk.read(options.data, items=options.items)
    else:
        data = nk.synthetic(6_000, 4_000, 1_000_000, kind="ratings", times=True)
    print(f"{data!r}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        loads, stores = Loads(folder, data, options.seconds), {"SQLite": folder / "load.db"}
        if options.job == "writes":
            stores["PostgreSQL"] = stack.enter_context(closing(Postgres())).new_database()
        for store in stores.values():
            import_file(data, store)
        if options.job == "lists":
            measure_lists(loads, stores["SQLite"], options.workers)
        else:
            measure_writes(loads, stores)


if __name__ == "__main__":
    main()
