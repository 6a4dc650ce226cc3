"""What is special to a store in PostgreSQL: passwords, and a server that goes away."""

import traceback

import pytest

import nearkin as nk
from nearkin.cli import main
from nearkin.live import DamagedError, StoreError, UnavailableError
from tests.postgres import PASSWORD
from tests.waiting import until


def test_lists_go_on_while_the_database_is_away_and_no_write_is_missed(postgres, postgres_url):
    with nk.open(postgres_url, kind="events", refresh_every=0.01) as live:
        live.add([("ann", "a"), ("bob", "a"), ("bob", "b")])
        live.refresh()
        postgres.crash()
        try:
            with pytest.raises(UnavailableError):
                live.add([("cy", "a")])
            until(lambda: live.status().database_error)
            assert live.status().write_error and live.recommend("ann")[0].item == "b"
        finally:
            postgres.start()
        with nk.open(postgres_url, refresh_every=None) as other:
            other.add([("dee", "a")])
        until(lambda: live.version == 2)
        until(lambda: live.status().database_error is live.status().write_error is None)
        assert list(live.data.users) == ["ann", "bob", "dee"]


@pytest.mark.parametrize("password", ["wrong-secret", "a@secret", "a/secret", "%zzsecret"])
def test_no_error_shows_a_password(postgres_url, password):
    with pytest.raises(StoreError) as refusal:
        nk.open(postgres_url.replace(PASSWORD, password), kind="events")
    assert "secret" not in "".join(traceback.format_exception(refusal.value))


def test_no_command_shows_a_password(postgres_url, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("user,item\nann,a\nbob,a\nbob,b\n")
    for command, status in {
        "export --store URL": 2,
        "import data.csv --store URL": 0,
        "recommend URL --user ann": 0,
        "configure --store URL": 0,
        "backup --store URL --output backup.db": 0,
        "restore backup.db --store URL": 2,
        "copy backup.db URL": 2,
    }.items():
        assert main(command.replace("URL", postgres_url).split()) == status
        assert PASSWORD not in "".join(capsys.readouterr())
    with nk.open(postgres_url) as live:
        assert PASSWORD not in repr(live)


def test_an_erased_id_is_in_no_table_and_damage_is_found(postgres_url):
    import psycopg

    with (
        nk.open(postgres_url, kind="events", refresh_every=None) as live,
        psycopg.connect(postgres_url, autocommit=True) as connection,
    ):
        holding = "SELECT count(*) FROM nearkin_pages WHERE position('secret-id' IN data) > 0"
        live.add([{"user": "secret-id", "item": "a", "basket": "secret-id/1"}])
        assert connection.execute(holding).fetchone() == (2,)
        live.forget("secret-id")
        assert connection.execute(holding).fetchone() == (0,)
        connection.execute("DELETE FROM nearkin_pages WHERE series = 'erasures'")
    with pytest.raises(DamagedError):
        nk.open(postgres_url)
