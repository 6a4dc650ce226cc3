"""A store's speed and memory: `python -m benchmarks.store PART [--rows N]`.

commands: importing, querying and exporting as whole commands, against their siblings.
replica: durable writes a second, and how soon a replica is ready, on SQLite and PostgreSQL.
memory: the process's size over many refreshes.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

import nearkin as nk
from benchmarks.harness import duration, header, row, whole_process
from nearkin.live import import_file
from nearkin.store.copying import copy
from tests.postgres import Postgres, programs

RUNS = 3


def events(rows):
    return nk.synthetic(rows // 20, max(rows // 100, 100), rows, times=True)


def middle(measure):
    return tuple(map(median, zip(*(measure(run) for run in range(RUNS)), strict=True)))


def commands(folder, options):
    table = events(options.rows or 2_500_000).to_frame().drop("value").sort("time")
    table.write_csv(folder / "all.csv", datetime_format="%Y-%m-%dT%H:%M:%S")
    for run in range(RUNS):
        (folder / f"one-{run}.csv").write_text(f"user,item,time\n1,{run},2030-01-01T00:00:00\n")

    def timed(command):
        words = [sys.executable, "-m", "nearkin"]
        return middle(lambda run: whole_process(words + command.format(run).split(), cwd=folder))

    query = timed("recommend all.csv --model popular --user 1")
    first = timed("import all.csv --store shop-{}.db")
    again = timed("import all.csv --store shop-{}.db")
    backup = timed("backup --store shop-0.db --output backup.db")
    header(f"{len(table):,} rows", "Time", "Peak memory", "Against", "Ratio")
    for label, (seconds, peak), against, base in (
        ("Query from CSV", query, "", None),
        ("First import", first, "the query's time", query),
        ("Import again", again, "the first's memory", None),
        (
            "Import one more row",
            timed("import one-{0}.csv --store shop-{0}.db"),
            "the query",
            query,
        ),
        (
            "Query from the store",
            timed("recommend shop-0.db --model popular --user 1"),
            "the query",
            query,
        ),
        ("Backup", backup, "", None),
        (
            "Export to Parquet",
            timed("export --store shop-0.db -o out.parquet"),
            "the backup",
            backup,
        ),
        ("Export to CSV", timed("export --store shop-0.db -o out.csv"), "the backup", backup),
    ):
        ratio = seconds / base[0] if base else peak / first[1]
        row(label, duration(seconds), f"{peak / 1e6:.0f} MB", against, against and f"{ratio:.2f}×")


def writes_a_second(live, clients, seconds=3.0):
    """Each client waits for its write, of one row with an id, before it sends the next."""
    start = time.perf_counter()

    def client(number):
        count = 0
        while time.perf_counter() - start < seconds:
            id = f"{start} {number} {count}"
            count += live.add([{"user": 37 * count + number, "item": count % 100, "id": id}])
        return count

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(client, range(clients))) / (time.perf_counter() - start)


def replica(folder, options):
    file, saved = folder / "shop.db", folder / "shop.nearkin"
    import_file(events(options.rows or 5_000_000), file)
    with nk.open(file, model=options.model, refresh_every=None) as live:
        live.model.save(saved)
    header(
        "Store",
        "Load the model",
        "Read the rows",
        "Replica ready",
        "Ratio",
        "Writes/s, 1 client",
        "16 clients",
    )
    measure_replica("SQLite", file, saved)
    if programs():
        with closing(Postgres()) as server:
            copy(file, url := server.new_database())
            nk.open(url, refresh_every=None).close()  # The first replica learns for the others.
            measure_replica("PostgreSQL", url, saved)


def measure_replica(label, location, saved):
    def timed(code):
        start = "import nearkin as nk, os, sys; from nearkin.store import store, views; "
        command = [sys.executable, "-c", f"{start}{code}; os._exit(0)", location, saved]
        return middle(lambda _: whole_process(command))[0]

    load = timed("nk.load(sys.argv[2]).warm().recommend(1)")
    # The interpreter and the imports are counted once, with the model.
    read = timed("views.data_of(store.Store(sys.argv[1], read_only=True).contents)") - timed("0")
    ready = timed("nk.open(sys.argv[1]).recommend(1)")
    with nk.open(location) as live:  # With refreshes running.
        rates = [f"{writes_a_second(live, clients):,.0f}" for clients in (1, 16)]
    row(label, *map(duration, (load, read, ready)), f"{ready / (load + read):.2f}×", *rates)


def memory(folder, options):
    import_file(events(options.rows or 5_000_000), folder / "shop.db")
    header("Refreshes", "Resident memory", "Seconds a refresh")
    with nk.open(folder / "shop.db", model=options.model, refresh_every=0) as live:
        for count in range(1, options.refreshes + 1):
            version = live.start_add([(count, count % 100), (f"new {count}", 1)]).result().version
            while live.version < version:
                time.sleep(0.01)
            if count % max(options.refreshes // 10, 1) == 0:
                time.sleep(0.3)  # The old model is freed after the swap.
                size = psutil.Process().memory_info().rss
                row(count, f"{size / 1e6:.0f} MB", f"{live.status().refresh_seconds:.2f}")


def main():
    parts = {part.__name__: part for part in (commands, replica, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--refreshes", type=int, default=200)
    parser.add_argument("--effort", help="The default model's, such as quick.")
    options = parser.parse_args()
    options.model = options.effort and nk.Auto(effort=options.effort)
    with tempfile.TemporaryDirectory() as folder:
        parts[options.part](Path(folder), options)


if __name__ == "__main__":
    main()
