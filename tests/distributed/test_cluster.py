"""A real scheduler and two worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin as nk
from nearkin import progress
from nearkin.cli import main
from nearkin.distributed import cluster as dask_calls

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def launch(self, *arguments):
        line = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        line += ["--scheduler-file", str(self.folder / "scheduler.json")]
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        with (self.folder / "log").open("a") as log:
            self.processes.append(subprocess.Popen(line, stdout=log, stderr=log, env=settings))
        return self.processes[-1]

    def add_worker(self):
        return self.launch("worker", "--nthreads", "1", "--no-nanny")

    def address(self):
        while self.processes[0].poll() is None:
            try:
                return json.loads((self.folder / "scheduler.json").read_text())["address"]
            except (OSError, ValueError):
                time.sleep(0.05)
        pytest.fail((self.folder / "log").read_text())

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.launch("scheduler", "--port", "0")
        cluster.add_worker()
        cluster.add_worker()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture(scope="module")
def client(cluster):
    with nk.distributed.connect(cluster.address(), timeout=60) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture(scope="module")
def model():
    return nk.fit(nk.demo_data())


def same(got, expected):
    assert len(expected) > 0
    assert_frame_equal(got, expected, check_exact=True)


def test_everyones_list(client, model):
    same(nk.distributed.recommend_many(model, client), model.recommend_many())


def test_some_users_with_filters_and_reasons(client, model):
    users = [*range(200, 0, -1), "stranger", 5]
    options = {"exclude": [1, 2], "category": "Horror", "variety": 0.2, "titles": True, "why": True}
    got = nk.distributed.recommend_many(model, client, users, 3, **options)
    same(got, model.recommend_many(users, 3, **options))
    assert nk.distributed.recommend_many(model, client, []).is_empty()


@pytest.mark.parametrize("query", ["recommend", "buy_again", "bought_together", "similar_items"])
def test_every_batch_takes_the_rules(client, model, query):
    rows = model.data.to_frame().select("user", "item")
    new = pl.DataFrame({"item": [999], "title": ["The Glass Moon"], "price": [1.0]})
    shop = nk.fit(nk.read(rows, items=model.catalog.updated(new)))
    rules = {
        "where": "year>1990",
        "boost": {"category=Horror": 2},
        "cap": {"category": 2},
        "pin": 3,
    }
    if query in ("recommend", "buy_again"):
        rules |= {"exclude": rows[::2], "only": {user: range(user % 90) for user in range(400)}}
    got = pl.concat(nk.distributed.batches(shop, client, query, n=4, titles=True, **rules))
    same(got, getattr(shop, f"{query}_many")(n=4, titles=True, **rules))


def test_predictions_in_input_order(client, model):
    pairs = model.data.to_frame().sample(500, seed=1, shuffle=True)["user", "item"].rows()
    pairs += [pairs[0], (99999, 1), (1, "no film")]
    same(nk.distributed.predict_many(model, client, pairs), model.predict_many(pairs))


@pytest.mark.parametrize(
    "settings",
    [{"between": "users", "similarity": "cosine", "k": 7}, {"between": "items", "k": None}],
)
def test_similarities(client, model, settings):
    got = nk.distributed.similarities(model.data, client, **settings)
    expected = nk.similarities(model.data, **settings)
    assert got.ids == expected.ids
    assert_frame_equal(got.to_frame(), expected.to_frame())


def test_workers_follow_a_model_that_is_saved_again(client, model, tmp_path):
    for each in (model, nk.ItemKNN().fit(model.data)):
        each.save(path := tmp_path / "model.nearkin")
        same(nk.distributed.recommend_many(path, client), each.recommend_many())


def test_an_export_replaces_only_an_earlier_export(client, model, tmp_path):
    folder = tmp_path / "lists"
    assert nk.distributed.export(model, client, folder) == 10_000
    assert len(list(folder.iterdir())) > 2
    nk.distributed.export(model, client, folder, "similar_items", n=3)
    expected = pl.concat(model.similar_items_batches(n=3))
    same(pl.read_parquet(folder), expected)
    with pytest.raises(nk.NearkinError, match="Did you mean 'Horror'"):
        nk.distributed.export(model, client, folder, category="Horor")
    same(pl.read_parquet(folder), expected)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(nk.NearkinError, match=r"notes\.txt"):
        nk.distributed.export(model, client, folder)
    assert list(tmp_path.iterdir()) == [folder]


def test_the_command(client, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.nearkin")
    nk.export(model.data.to_frame()["user", "item"][:300], "pairs.csv")
    on_dask = "--scheduler", client.scheduler.address
    for ask in (["recommend", "--all"], ["similar", "--all"], ["predict", "--pairs", "pairs.csv"]):
        for ending, read in (("csv", pl.read_csv), ("parquet", pl.read_parquet)):
            line = [ask[0], "m.nearkin", *ask[1:], "--output"]
            assert (
                main([*line, f"here.{ending}"]) == main([*line, f"there.{ending}", *on_dask]) == 0
            )
            same(read(f"there.{ending}"), read(f"here.{ending}"))
    assert (tmp_path / "there.parquet").is_dir()


def test_a_worker_killed_midway_changes_nothing(cluster, client, model, tmp_path):
    victim, done, busy = cluster.processes[1], [], []

    class KillMidway:
        def __init__(self, label, total):
            self.watching = "cluster" in label

        def __enter__(self):
            return self.advance

        def __exit__(self, *_):
            pass

        def advance(self, _):
            done.append(self.watching)
            if sum(done) == 3 and self.watching:
                busy.extend(tasks for tasks in client.processing().values() if tasks)
                victim.kill()
                victim.wait()

    with progress.watching(KillMidway):
        nk.distributed.export(model, client, tmp_path / "lists", why=True)
    assert busy
    assert len(client.nthreads()) == 1
    same(pl.read_parquet(tmp_path / "lists"), model.recommend_many(why=True))


def test_a_cluster_with_no_worker_left_is_an_error(cluster, client, model, monkeypatch):
    monkeypatch.setattr(dask_calls, "_WORKER_WAIT_SECONDS", 0.5)
    for worker in cluster.processes[1:]:
        worker.kill()
        worker.wait()
    with pytest.raises(nk.NearkinError, match="no worker"):
        nk.distributed.recommend_many(model, client)


def test_a_scheduler_that_has_stopped_is_an_error(tmp_path):
    stopped = Cluster(tmp_path)
    try:
        stopped.launch("scheduler", "--port", "0")
        address = stopped.address()
    finally:
        stopped.stop()
    with pytest.raises(nk.NearkinError, match="Cannot reach"), nk.distributed.connect(address, 0.5):
        pass
