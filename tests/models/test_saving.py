from pathlib import Path

import pytest

import nearkin as nk
from nearkin.signals import votes
from tests.models.samples import FIVE, catalog, two_tastes

FIXTURES = Path(__file__).parent / "fixtures"


def test_format_1_opens_whole():
    """The file holds `two_tastes(20, 16)` with `catalog(16)`. It must never be rewritten."""
    model = nk.load(FIXTURES / "format1.nearkin")
    data = nk.read(two_tastes(20, 16), items=catalog(16))
    assert model.data.log.to_frame().equals(data.log.to_frame())
    assert model.catalog.frame.equals(data.catalog.frame)
    assert model.spec()["parts"][0] == {"weight": 1.0, "model": "auto"}
    fresh = model.pinned().fit(data)
    expected = [(each.item, pytest.approx(each.score)) for each in fresh.recommend("person1")]
    assert expected
    assert [each[:2] for each in model.recommend("person1")] == expected
    assert model.predict("person1", "i2") == pytest.approx(fresh.predict("person1", "i2"))


@pytest.fixture
def saved(tmp_path):
    nk.fit(FIVE).save(tmp_path / "five.nearkin")
    return tmp_path / "five.nearkin"


def test_a_saved_default_keeps_its_parts_when_the_defaults_change(tmp_path, monkeypatch):
    model = nk.fit(two_tastes())
    model.save(tmp_path / "model")
    monkeypatch.setitem(votes.NEAR, "k", 2)
    assert nk.fit(two_tastes()).recommend("person1") != model.recommend("person1")
    assert nk.load(tmp_path / "model").recommend("person1") == model.recommend("person1")


def test_a_loaded_model_outlives_its_file_being_overwritten_in_place(saved):
    model = nk.load(saved)
    before = nk.fit(FIVE).recommend("Alice")
    saved.write_bytes(b"")
    assert model.recommend("Alice") == before


def test_a_loaded_model_can_be_saved_over_its_own_file(saved):
    model = nk.load(saved)
    before = model.recommend("Alice")
    nk.Popular().fit([("x", "y")]).save(saved)
    assert model.recommend("Alice") == before
    model.save(saved)
    assert nk.load(saved).recommend("Alice") == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda whole: b"", "not a saved"),
        (lambda whole: b"user,item\n", "not a saved"),
        (lambda whole: whole[:20], "cut off"),
        (lambda whole: whole[:-1], "cut off"),
        (lambda whole: whole + b"x", "damaged"),
        (lambda whole: whole[:8] + b"\3" + whole[9:], "newer Nearkin"),
    ],
)
def test_a_spoiled_file_gets_a_clear_error(saved, spoil, message):
    saved.write_bytes(spoil(saved.read_bytes()))
    with pytest.raises(nk.NearkinError, match=message):
        nk.load(saved)


def test_any_changed_byte_is_noticed(saved):
    whole = saved.read_bytes()
    for at in [*range(32), *range(32, len(whole), 97)]:
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(nk.NearkinError):
            nk.load(saved)


def test_missing_files_and_folders_are_named(tmp_path):
    with pytest.raises(nk.NearkinError, match=r"Cannot open .*absent"):
        nk.load(tmp_path / "absent")
    with pytest.raises(nk.NearkinError, match=r"Cannot write .*absent"):
        nk.fit(FIVE).save(tmp_path / "absent" / "model")
