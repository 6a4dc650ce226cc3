"""`nearkin compile`."""

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.errors import FileError


def run() -> None:
    """Compile every kernel now, so that no later run has to. Use it when building an image."""
    announce_compiling()
    from nearkin.kernels.cache import folders, unsaved

    _run_every_kernel()
    if unsaved:
        raise FileError(
            f"Cannot keep the compiled kernels in {' or '.join(map(str, folders()))}. "
            "Set NUMBA_CACHE_DIR to a folder that can be written."
        )
    notice("Every kernel is compiled.")


def _run_every_kernel() -> None:
    """Numba compiles for the types that it meets, so each job is done once on synthetic data."""
    import polars as pl

    import nearkin as nk
    from nearkin.datasets.demo import demo_data
    from nearkin.signals import BUILT_IN

    ratings = demo_data()
    events = nk.read(ratings.to_frame().select("user", "item", "time"), items=ratings.catalog)
    for data in ratings, events:
        weights = {signal.name: 1.0 for signal in BUILT_IN}
        for model in nk.fit(data), nk.fit(data, weights=weights):
            items = [pick.item for pick in model.recommend(1, min_people=3)]
            model.recommend(1, pin=items[-1:], cap={"category": 1})
            model.recommend_many([1, 2], why=True)
            model.explain_many(1, items)
            model.reasons(1, items)
            model.similar_items(items[0])
            model.similar_users(1)
            model.score_many(pl.DataFrame({"user": 1, "item": items}))
    nk.fit(events).bought_together(items[0])
    nk.fit(ratings).predict(1, items[0])
    nk.EASE().fit(events).recommend(1)
    for search in "exact", "lsh":
        nk.UserKNN(rank_by="rating", search=search, candidates=100).fit(ratings).recommend(1)

    # Large data take kernels of their own.
    nk.read([(f"user {number}", "item") for number in range(5000)])
    large = nk.synthetic(2000, 2000, 520_000, kind="ratings")
    nk.ItemKNN().fit(large).predict(1, 1)
    nk.similarities(large, similarity="cosine")
    nk.similarities(nk.synthetic(500, 500, 10_000, kind="ratings"), similarity="cosine")
