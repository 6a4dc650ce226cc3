import os
import subprocess
import sys

import pytest

SCRIPT = """
import faulthandler, os, sys, traceback
import nearkin as nk

def in_child(job):
    if not (pid := os.fork()):
        faulthandler.dump_traceback_later(60, exit=True)
        try:
            job()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0, job

if sys.platform == "linux":
    in_child(lambda: nk.read([("a", "x"), ("b", "y")]))  # Polars has no threads to lose yet.

import polars as pl
rows = nk.demo_data().to_frame().select("item", "time", user="u" + pl.col("user").cast(str))
new = pl.DataFrame({"item": [999], "title": ["The Glass Moon"], "brand": ["Acme"]})
data = nk.read(rows, items=nk.demo_data().catalog.updated(new))
model = nk.fit(data)
model.warm()

def single_queries():
    history = [(item, 1, "31/01/2024 15:30") for item in range(1, 300)]
    assert model.recommend(history=history[:3], exclude=range(500, 900), category="Comedy")
    assert model.recommend(history=history, only=[999])[0].title == "The Glass Moon"
    found = model.recommend("u7")
    assert len(found.to_frame()) == 10 and str(model.explain("u7", found[0].item))
    assert model.reasons("u7", [999]) and model.similar_items(1) and model.similar_users("u7")
    assert model.buy_again("u7") and model.bought_together([1]) is not None

def refusals():
    jobs = [
        model.recommend_many,
        lambda: nk.read(rows),
        lambda: nk.evaluate(data),
        lambda: model.save("model.nearkin"),
        lambda: nk.export(rows, "rows.csv"),
        lambda: data.catalog.updated(new),
    ]
    for job in jobs:
        try:
            job()
        except nk.NearkinError as error:
            assert "forked" in str(error), error
        else:
            raise AssertionError(job)

in_child(single_queries)
in_child(refusals)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_after_a_fork_single_queries_work_and_the_rest_is_refused(tmp_path):
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
