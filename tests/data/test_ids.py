import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.data.ids import IdColumn

IDS = st.none() | st.text("ab01 é", max_size=3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(IDS, max_size=8), min_size=1, max_size=4))
def test_batches_are_numbered_as_one_column(batches):
    column = IdColumn()
    for batch in batches:
        column.add(pl.Series(batch, dtype=pl.String))
    ids, codes = column.finish()
    expected = [(id or "").strip() or None for batch in batches for id in batch]
    assert ids.take(codes).to_list() == expected
    assert list(ids) == sorted(set(expected) - {None}, key=lambda id: (len(id), id))


def test_ids_with_one_hash_stay_apart(monkeypatch):
    real = pl.Series.hash
    monkeypatch.setattr(
        pl.Series, "hash", lambda texts, seed: real(texts if seed > 1 else texts.str.head(1), seed)
    )
    column = IdColumn()
    for batch in ["ab", "cd"], ["ax", "cd", "ab"]:
        column.add(pl.Series(batch))
    ids, codes = column.finish()
    assert ids.take(codes).to_list() == ["ab", "cd", "ax", "cd", "ab"]
