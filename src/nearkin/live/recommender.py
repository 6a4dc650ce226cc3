"""A model's questions, asked of whatever keeps one current."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import wraps
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from nearkin.data import Catalog, Data, Kind, Scale, id_text
from nearkin.errors import SettingError
from nearkin.live.snapshot import Snapshot
from nearkin.live.status import Status
from nearkin.models import Model
from nearkin.store import writes
from nearkin.store.checking import addition, catalog_changes
from nearkin.store.errors import ReadOnlyError
from nearkin.store.profile import Profile
from nearkin.store.views import tables_of, users_of
from nearkin.store.writes import Outcome, Write
from nearkin.validation import check

Entries = Iterable[Mapping[str, Any]] | Catalog
Answer = TypeVar("Answer")


def _about_user(method: Callable[..., Answer]) -> Callable[..., Answer]:
    """A query that takes the user's newest history, unless it is given another."""

    @wraps(method)
    def query(self: "Recommender", user: Any = None, *args: Any, **options: Any) -> Any:
        snapshot = self._now()
        ask = getattr(snapshot.model, method.__name__)
        user, stored = snapshot.about(user)
        if stored is None or options.get("history") is not None:
            return ask(user, *args, **options)
        answer = ask(user, *args, **options | {"history": stored})
        if getattr(answer, "unknown_items", None):  # The caller did not name those of the store.
            own = {line[0] for line in stored}
            answer.unknown_items = tuple(id for id in answer.unknown_items if id not in own)
        return answer

    return query


def _forwarded(method: Callable[..., Answer], batch: bool = False) -> Callable[..., Answer]:
    """A query as it is. A `batch` needs every earlier write in the fitted model."""

    @wraps(method)
    def query(self: "Recommender", *args: Any, **options: Any) -> Any:
        if batch:
            self._bring_up_to_date()
        return getattr(self._now().model, method.__name__)(*args, **options)

    return query


class Recommender:
    """Answers every query of a model. This class alone never changes and takes no writes."""

    writable = False

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End any work in the background."""

    def _now(self) -> Snapshot:
        return self._snapshot

    def _bring_up_to_date(self) -> None:
        """Have the fitted model hold every earlier write."""

    def frozen(self) -> "Recommender":
        """The same queries, on the state of this moment."""
        return Recommender(self._now())

    recommend = _about_user(Model.recommend)
    buy_again = _about_user(Model.buy_again)
    predict = _about_user(Model.predict)
    reasons = _about_user(Model.reasons)
    explain = _about_user(Model.explain)
    explain_many = _about_user(Model.explain_many)
    similar_users = _about_user(Model.similar_users)

    similar_items = _forwarded(Model.similar_items)
    bought_together = _forwarded(Model.bought_together)
    trending = _forwarded(Model.trending)
    new_arrivals = _forwarded(Model.new_arrivals)

    predict_many = _forwarded(Model.predict_many, batch=True)
    score_many = _forwarded(Model.score_many, batch=True)
    recommend_many = _forwarded(Model.recommend_many, batch=True)
    recommend_batches = _forwarded(Model.recommend_batches, batch=True)
    buy_again_many = _forwarded(Model.buy_again_many, batch=True)
    buy_again_batches = _forwarded(Model.buy_again_batches, batch=True)
    bought_together_many = _forwarded(Model.bought_together_many, batch=True)
    bought_together_batches = _forwarded(Model.bought_together_batches, batch=True)
    similar_items_many = _forwarded(Model.similar_items_many, batch=True)
    similar_items_batches = _forwarded(Model.similar_items_batches, batch=True)
    similar_users_batches = _forwarded(Model.similar_users_batches, batch=True)

    @property
    def model(self) -> Model:
        """The model of the last refresh, less erased users and with the newest catalog."""
        return self._snapshot.model

    @property
    def data(self) -> Data:
        """The data of the last refresh."""
        return self.model.data

    @property
    def catalog(self) -> Catalog:
        return self.model.catalog

    @property
    def profile(self) -> Profile:
        contents = self._snapshot.contents
        return contents.profile if contents else Profile(self.data.kind, self.data.scale)

    @property
    def settings(self) -> dict[str, Any]:
        """The model's settings as they were chosen, without what it has calibrated."""
        return self.profile.settings if self._snapshot.contents else self.model.spec()

    @property
    def kind(self) -> Kind:
        return self.profile.kind

    @property
    def scale(self) -> Scale | None:
        return self.profile.scale

    @property
    def empty(self) -> bool:
        """Whether no row has ever been stored."""
        contents = self._snapshot.contents
        return not len(contents.rows if contents else self.data.log)

    @property
    def version(self) -> int:
        """The number of writes that the fitted model holds."""
        return self._snapshot.version

    @property
    def seen_version(self) -> int:
        """The number of writes that answers hold, for their own user and for the catalog."""
        snapshot = self._snapshot
        return snapshot.contents.version if snapshot.contents else snapshot.version

    def status(self) -> Status:
        """It never waits."""
        return Status(self.version, self.seen_version, weights=self.model.weights)

    def refresh(self) -> int:
        return self.version

    def wait_for(self, version: int, *, fitted: bool = False) -> None:
        """Return once answers hold this version, or with `fitted`, once the model itself does."""
        if version > self.seen_version:
            raise SettingError(f"There is no version {version}. The latest is {self.seen_version}.")

    def knows(self, user: Any) -> bool:
        """Whether the user has any row."""
        contents = self._snapshot.contents
        if contents is None:
            return user in self.data.log.users
        return len(contents.current(contents.person(id_text(user)))[0]) > 0

    def interactions(self, user: Any = None, *, lines: bool = False) -> pl.DataFrame:
        """The rows of a user, or of everyone, in the order of writing. Ids are text.

        `lines` adds each row's number, which `remove_line` takes.
        """
        contents = self._snapshot.contents
        if contents is not None:
            return pl.concat(tables_of(contents, None if user is None else id_text(user), lines))
        log = self.data.log
        if user is not None:
            log = log.select((log.user == log.users.code(user)) & (log.user >= 0))
        rows = log.to_frame().drop("basket", strict=False).cast({"user": str, "item": str})
        rows = rows.rename({"value": "rating" if self.kind == "ratings" else "quantity"})
        return rows.with_columns(line=pl.lit(None, pl.Int64)) if lines else rows

    def search_users(self, text: str = "", n: int = 10) -> pl.DataFrame:
        """The users whose id holds `text`, the shortest first, with their numbers of rows."""
        contents = self._snapshot.contents
        if contents is None:
            log = self.data.log
            counts = np.bincount(log.user + 1, minlength=len(log.users) + 1)[1:]
            users = pl.DataFrame({"user": log.users.series.cast(str), "rows": counts})
        else:
            users = users_of(contents)
        id = pl.col("user")
        found = users.filter(id.str.contains(text.strip(), literal=True), pl.col("rows") > 0)
        return found.sort(id.str.len_chars(), id).head(n)

    def add(self, rows: Any) -> int:
        """Store all of the rows or none, and return how many were new.

        A row is (user, item, rating[, time]), or for events (user, item[, quantity[, time]]), or
        a dict with those keys. A dict may have an `id`, so that a retry counts once, and an
        event's an `event` and a `basket`, with which it needs no user. A table is taken too.
        """
        return self.start_add(rows).result().rows

    def remove(self, user: Any, item: Any) -> int:
        """Remove a rating, or all of a user's events for an item. Returns the number of rows."""
        return self.start_remove(user, item).result().rows

    def remove_line(self, user: Any, line: int) -> int:
        """Remove one of a user's rows, by its number in `interactions(user, lines=True)`."""
        return self.start_remove_line(user, line).result().rows

    def restore_line(self, user: Any, line: int) -> int:
        """Undo the removal of one row."""
        return self.start_restore_line(user, line).result().rows

    def forget(self, user: Any) -> int:
        """Erase a person, under all their ids. Returns the number of rows."""
        return self.start_forget(user).result().rows

    def merge(self, source: Any, target: Any) -> int:
        """Join a visitor's id to a customer's. Returns the number of rows that moved."""
        return self.start_merge(source, target).result().rows

    def set_items(self, items: Entries) -> int:
        """Set title, categories, available and attributes, where given, in dicts with an item."""
        return self.start_set_items(items).result().items

    # The same writes, for callers who cannot block. Each future is done once its write is durable.

    def start_add(self, rows: Any) -> Future[Outcome]:
        return self._submit(lambda: addition(rows, self.profile))

    def start_remove(self, user: Any, item: Any) -> Future[Outcome]:
        return self._submit(lambda: writes.Remove(id_text(user), id_text(item)))

    def start_remove_line(self, user: Any, line: int) -> Future[Outcome]:
        return self._submit(lambda: writes.Remove(id_text(user), line=check("line", line, int)))

    def start_restore_line(self, user: Any, line: int) -> Future[Outcome]:
        return self._submit(lambda: writes.RestoreLine(id_text(user), check("line", line, int)))

    def start_forget(self, user: Any) -> Future[Outcome]:
        return self._submit(lambda: writes.Forget(id_text(user)))

    def start_merge(self, source: Any, target: Any) -> Future[Outcome]:
        return self._submit(lambda: writes.Merge(id_text(source), id_text(target)))

    def start_set_items(self, items: Entries) -> Future[Outcome]:
        return self._submit(lambda: writes.SetItems(catalog_changes(items)))

    def _submit(self, checked: Callable[[], Write]) -> Future[Outcome]:
        raise ReadOnlyError(
            "A data file or saved model is served read-only. To change stock, serve it with "
            "--items FILE and replace that file. To take writes, make a store and serve "
            "that: nearkin import DATA --store shop.db && nearkin serve shop.db"
        )
