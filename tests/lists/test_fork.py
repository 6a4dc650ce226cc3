import os
import subprocess
import sys

import pytest

SCRIPT = """
import faulthandler, os
import numpy as np, polars as pl
import nearkin as nk

demo = nk.demo_data()
line = pl.int_range(pl.len())
events = demo.to_frame().head(2500).select(
    "time",
    user=pl.when(line % 9 > 0).then("u" + pl.col("user").cast(str)),
    item=pl.when(line % 90 > 0).then("i" + pl.col("item").cast(str)).otherwise(pl.lit("guests'")),
    event=pl.when(line % 4 > 0).then(pl.lit("purchase")).otherwise(pl.lit("view")),
    basket=line // 5,
)
catalog = demo.catalog.frame.with_columns(item="i" + pl.col("item"), added=pl.date(2024, 1, 1))
data = nk.read(events, items=catalog)
rules = {"where": "price<15", "boost": "category=Horror:2", "cap": "year:2", "pin": ["i3", "?"]}
rules["only"] = np.array([f"i{item}" for item in range(2000)])

def lists(model):
    found = [
        model.recommend("u7", session=["i9"], why=True, min_people=3, **rules),
        model.recommend("u7", exclude={"u7": ["i1"]}),
        model.buy_again("u7", **rules),
        model.buy_again(history=["i1"], **rules),
        model.bought_together(["i1", "guests'"], min_people=2, **rules),
        model.similar_items("i1", **rules),
        model.trending(**rules),
        model.new_arrivals(**rules),
    ]
    return [each.to_frame().rows() for each in found]

for unfitted in nk.Auto(), nk.ItemKNN():
    expected = lists(unfitted.fit(data))
    model = unfitted.unfitted().fit(nk.read(events, items=catalog)).warm()
    if not (pid := os.fork()):
        faulthandler.dump_traceback_later(60, exit=True)
        os._exit(int(lists(model) != expected))
    assert os.waitpid(pid, 0)[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_every_list_works_under_rules_after_a_fork():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
