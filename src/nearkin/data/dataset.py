"""Interactions, ready to fit on."""

from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data import packing
from nearkin.data.catalog import Catalog
from nearkin.data.events import DISLIKE, NAMES, PURCHASE
from nearkin.data.evidence import Evidence, goal_of, of_type, pairs_of, types_in
from nearkin.data.ids import Id, Ids, ranks_of, used
from nearkin.data.log import ROW_FIELDS, Log, datetimes
from nearkin.data.report import NO_USER, NOTHING_LEFT, TAKEN_BACK, Report
from nearkin.errors import DataError
from nearkin.kernels import threads
from nearkin.kernels.pairs import merged
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse, fixed, offsets
from nearkin.lazy import lazy
from nearkin.text import counted, html_table

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Kind = Literal["ratings", "events"]
Scale = tuple[float, float]


class Matrix(NamedTuple):
    """Data as a SciPy matrix, with the id of each row and of each column."""

    matrix: "csr_matrix"
    users: list[Id]
    items: list[Id]


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """One entry for each (user, item) pair. Nothing here changes once it is made.

    Where events have types, the pairs are those of the goal, and a user or an item may have none.
    """

    users: Ids  # Only users and items that have a pair, of any type.
    items: Ids
    pairs: Sparse  # Users × items, indices ascending. Values are ratings; events have none.
    kind: Kind
    scale: Scale | None  # The lowest and highest rating.
    quantities: Floats | None = None  # Of events, by pair. None means one of each.
    times: Floats | None = None  # Unix seconds, by pair.
    catalog: Catalog = field(default_factory=Catalog)
    report: Report = field(default_factory=Report)
    # Where each pair is just one row, the rows' positions stand in for the log, and where those
    # are in order, nothing needs to.
    _origin: Log | Codes | None = None
    goal: str = NAMES[PURCHASE]  # The strongest type of event.
    weaker: dict[str, Evidence] = field(default_factory=dict)  # By type; values count events.
    disliked: Sparse | None = None  # Users × items.

    @classmethod
    def from_log(
        cls,
        log: Log,
        kind: Kind,
        scale: Scale | None = None,
        catalog: Catalog | None = None,
        goal: str | None = None,
    ) -> "Data":
        """Merge repeated pairs: the latest rating wins, and events add up, net of returns."""
        log = log.dated()
        if log.event is not None:
            if kind == "events" and (log.event != PURCHASE).any():
                return cls._from_typed(log, goal or goal_of(log), catalog)
            log = replace(log, event=None)
        users, items, events = log.users, log.items, kind == "events"
        value = None if log.value is None else fixed(log.value, np.float64)
        time = None if log.time is None else fixed(log.time, np.float64)
        if not events and value is None and len(log):
            raise DataError("These data have no ratings.")
        lengths, keys, totals, rows_used, rows_with_user = merged(
            fixed(log.user, np.int32),
            fixed(log.item, np.int32),
            len(users),
            len(items),
            ONES if time is None else time,
            (ONES if value is None else value) if events else None,
        )
        skipped = {NO_USER: len(log) - rows_with_user, NOTHING_LEFT: rows_with_user - rows_used}
        report = Report(len(keys), rows_used - len(keys), {r: n for r, n in skipped.items() if n})
        quantities = totals if events and (value is not None or report.rows_merged) else None
        says_more = len(keys) < len(log) or log.basket is not None or log.undated is not None
        origin: Log | Codes | None = log if says_more else None

        # Each array is let go as soon as it is spent, which keeps a large read's peak low.
        del log, totals
        rows = keys.astype(np.int32)
        indices = np.right_shift(keys, 32, out=np.empty_like(rows), casting="unsafe")
        if origin is not None or (rows[1:] < rows[:-1]).any():
            origin = rows if origin is None else origin
            spare = [keys.view(np.float64)]  # Filling this is quicker than taking fresh memory.
            value = None if value is None or events else _gathered(value, rows, spare)
            time = None if time is None else _gathered(time, rows, spare)
            del spare
        del keys
        pairs = Sparse(offsets(lengths), indices, ONES if value is None or events else value)
        data = cls.from_pairs(users, items, pairs, kind, scale, quantities, time, catalog, report)
        return replace(data, _origin=origin)

    @classmethod
    def _from_typed(cls, log: Log, goal: str, catalog: Catalog | None) -> "Data":
        found, rows_used = {}, 0
        for name in (goal, *types_in(log, goal)):
            rows = of_type(log, name)
            pairs, latest, count = pairs_of(rows)
            if count or name == goal:
                found[name] = Evidence(pairs, None if rows.time is None else rows.time[latest])
                rows_used += count
        users = np.any([each.pairs.lengths > 0 for each in found.values()], axis=0)
        items = np.any(
            [used(each.pairs.indices, len(log.items)) for each in found.values()], axis=0
        )
        for name, ((indptr, indices, values), times, _) in found.items():
            pairs = Sparse(indptr[np.append(users, True)], ranks_of(items)[indices], values)
            found[name] = Evidence(pairs, times)
        kept = sum(len(each.pairs.indices) for each in found.values())
        guests = int(np.count_nonzero(log.user < 0))
        skipped = {NO_USER: guests, TAKEN_BACK: len(log) - guests - rows_used}
        goals, dislikes = found.pop(goal), found.pop(NAMES[DISLIKE], None)
        return cls(
            log.users.where(users),
            log.items.where(items),
            goals.pairs.with_values(ONES),
            "events",
            None,
            goals.pairs.values,
            goals.times,
            Catalog() if catalog is None else catalog,
            Report(kept, rows_used - kept, {reason: n for reason, n in skipped.items() if n}),
            log,
            goal,
            found,
            dislikes and dislikes.pairs.with_values(ONES),
        )

    @classmethod
    def from_pairs(
        cls,
        users: Ids,
        items: Ids,
        pairs: Sparse,
        kind: Kind,
        scale: Scale | None = None,
        quantities: Floats | None = None,
        times: Floats | None = None,
        catalog: Catalog | None = None,
        report: Report | None = None,
    ) -> "Data":
        """Data over these very arrays, less any users and items that have no pair."""
        if not (active := pairs.lengths > 0).all():
            users = users.where(active)
            pairs = pairs._replace(indptr=pairs.indptr[np.append(active, True)])
        if not (active := used(pairs.indices, len(items))).all():
            items = items.where(active)
            pairs = pairs._replace(indices=ranks_of(active)[pairs.indices])
        scale = None if kind == "events" else scale or scale_of(pairs.values)
        catalog = Catalog() if catalog is None else catalog
        report = report or Report(len(pairs.indices))
        return cls(users, items, pairs, kind, scale, quantities, times, catalog, report)

    def __len__(self) -> int:
        return len(self.pairs.indices)

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @lazy
    def log(self) -> Log:
        """The rows that these data came from, in input order."""
        if isinstance(self._origin, Log):
            return self._origin
        if self._origin is None:
            return self._pair_rows()
        pair_of_row = np.empty(len(self), np.int32)
        pair_of_row[self._origin] = np.arange(len(self), dtype=np.int32)
        return self._pair_rows().select(pair_of_row)

    @lazy
    def goal_log(self) -> Log:
        """The log's rows of the goal, guests' too, with returns and refunds as negative values."""
        return of_type(self.log, self.goal)

    @property
    def log_is_pairs(self) -> bool:
        """Whether the log says no more than the pairs do: no repeats, baskets or types."""
        return not isinstance(self._origin, Log)

    def _pair_rows(self) -> Log:
        value = self.pairs.values if self.kind == "ratings" else self.quantities
        user = self.pairs.row_of_entries()
        return Log(self.users, self.items, user, self.pairs.indices, value, self.times)

    def pair_of_rows(self, log: Log | None = None) -> NDArray[np.intp]:
        """For each row of a log, by default their own, the position of its pair, or else -1."""
        log = self.log if log is None else log
        users = np.append(self.users.codes(log.users.series), -1)[log.user]
        items = self.items.codes(log.items.series)[log.item]
        return self.pairs.positions(self.n_items, users, items)

    def select(self, mask: NDArray[Any]) -> "Data":
        """The data that the marked rows of the log give."""
        return Data.from_log(self.log.select(mask), self.kind, self.scale, self.catalog, self.goal)

    def until(self, time: float) -> "Data":
        """The data as they stood at a time, given that they have times. Row order may be lost."""
        assert self.times is not None
        if not self.log_is_pairs:
            assert self.log.time is not None
            return self.select(self.log.time <= time)
        kept = self.times <= time
        quantities = None if self.quantities is None else self.quantities[kept]
        pairs, times = self.pairs.where(kept), self.times[kept]
        return Data.from_pairs(
            self.users, self.items, pairs, self.kind, self.scale, quantities, times, self.catalog
        )

    def with_catalog(self, catalog: Catalog) -> "Data":
        """The same interactions, with this catalog in place of their own."""
        return replace(self, catalog=catalog)

    def to_frame(self) -> pl.DataFrame:
        """One row for each pair: user, item, value, and time where there is one."""
        return self._pair_rows().to_frame()

    def to_sparse(self) -> Matrix:
        """A copy of the pairs as users × items, with the values of `to_frame`."""
        from scipy.sparse import csr_matrix

        values = self.pairs.filled if self.quantities is None else self.quantities
        parts = values, self.pairs.indices, self.pairs.indptr
        matrix = csr_matrix(parts, (self.n_users, self.n_items), copy=True)
        return Matrix(matrix, self.users.series.to_list(), self.items.series.to_list())

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """A JSON object and flat arrays, which `from_arrays` turns back into these data.

        The object holds `kind`, `scale`, `goal`, `report` and `integer_ids`, which lists the id
        sets that are given back as integers. The arrays, of which those in brackets may be absent:

        - `users.*`, `items.*`: ids, as `packing.pack_ids` lays them out.
        - `indptr` int64, `indices` int32, [`ratings`], [`quantities`], [`times`] float64: pairs.
        - [`rows`] int32: each pair's position in the log, where each pair is one row of it.
        - [`TYPE.indptr`, `TYPE.indices`, `TYPE.values`, `TYPE.times`]: weaker types, and dislike.
        - [`log.NAME`], for the names in `ROW_FIELDS`: any other log. Its codes
          refer to [`log.users.*`] and [`log.items.*`], or else to the data's own ids.
          With neither `rows` nor a log, the log is the pairs in their order.
        - [`catalog.*`]: as `packing.pack_catalog` lays it out.
        """
        id_sets = {"users": self.users, "items": self.items}
        arrays = {
            "indptr": self.pairs.indptr,
            "indices": self.pairs.indices,
            "ratings": self.pairs.values if self.kind == "ratings" else None,
            "quantities": self.quantities,
            "times": self.times,
            **packing.pack_catalog(self.catalog),
        }
        others = dict(self.weaker)
        if self.disliked is not None:
            others[NAMES[DISLIKE]] = Evidence(self.disliked, None)
        for name, (pairs, times, _) in others.items():
            arrays |= {f"{name}.{part}": array for part, array in pairs._asdict().items()}
            arrays[f"{name}.times"] = times
        if isinstance(log := self._origin, Log):
            arrays |= {f"log.{name}": rows for name, rows in log.columns().items()}
            for name, ids in (("users", log.users), ("items", log.items)):
                if len(ids) > len(id_sets[name]):
                    id_sets[f"log.{name}"] = ids
        else:
            arrays["rows"] = log
        for name, ids in id_sets.items():
            arrays |= packing.pack_ids(name, ids)
        meta = {
            "kind": self.kind,
            "scale": self.scale and list(self.scale),
            "goal": self.goal,
            "report": asdict(self.report),
            "integer_ids": [name for name, ids in id_sets.items() if ids.integer],
        }
        return meta, {name: array for name, array in arrays.items() if array is not None}

    @classmethod
    def from_arrays(cls, meta: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> "Data":
        """The inverse of `to_arrays`. Arrays of numbers are used as they are, with no copy."""

        def ids(name: str) -> Ids:
            if f"{name}.numbers" not in arrays and f"{name}.utf8" not in arrays:
                return {"log.users": users, "log.items": items}[name]
            return packing.unpack_ids(name, arrays, name in meta["integer_ids"])

        users, items = ids("users"), ids("items")
        origin: Log | Codes | None = arrays.get("rows")
        if "log.item" in arrays:
            columns = {n: arrays[f"log.{n}"] for n in ROW_FIELDS if f"log.{n}" in arrays}
            origin = Log(ids("log.users"), ids("log.items"), baskets=None, **columns).dated()
        others = {
            name: Evidence(
                Sparse.of(*(arrays[f"{name}.{part}"] for part in Sparse._fields)),
                arrays.get(f"{name}.times"),
            )
            for name in NAMES
            if f"{name}.indptr" in arrays
        }
        dislikes = others.pop(NAMES[DISLIKE], None)
        return cls(
            users,
            items,
            Sparse.of(arrays["indptr"], arrays["indices"], arrays.get("ratings", ONES)),
            meta["kind"],
            tuple(meta["scale"]) if meta["scale"] else None,
            arrays.get("quantities"),
            arrays.get("times"),
            packing.unpack_catalog(arrays),
            Report.from_dict(meta["report"]),
            origin,
            meta.get("goal", NAMES[PURCHASE]),
            others,
            dislikes and dislikes.pairs,
        )

    def __repr__(self) -> str:
        what = counted(len(self), "rating" if self.kind == "ratings" else "pair")
        if self.scale:
            what += f" from {self.scale[0]:g} to {self.scale[1]:g}"
        if self.weaker:
            others = (f"{len(each.pairs.indices):,} {name}" for name, each in self.weaker.items())
            what += f" of {self.goal} ({', '.join(others)})"
        return f"<Data: {what}, {counted(self.n_users, 'user')}, {counted(self.n_items, 'item')}>"

    def _repr_html_(self) -> str:
        facts: dict[str, object] = {"kind": self.kind}
        if self.scale:
            facts["scale"] = f"{self.scale[0]:g} to {self.scale[1]:g}"
        sizes = {"users": self.n_users, "items": self.n_items, "pairs": len(self)}
        facts |= {name: f"{size:,}" for name, size in sizes.items()}
        if self.times is not None and len(self):
            first, last = datetimes(np.array([self.times.min(), self.times.max()]))
            facts["times"] = f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"
        if self.report.notices:
            facts["notices"] = " ".join(self.report.notices)
        return html_table(list(facts), [list(facts.values())])


def _gathered(values: Floats, rows: Codes, spare: list[Floats]) -> Floats:
    """values[rows], on all cores, into a spare array if there is one."""
    out = spare.pop() if spare else np.empty(len(rows))

    def gather(start: int, stop: int) -> None:
        values.take(rows[start:stop], out=out[start:stop], mode="clip")

    threads.run(gather, threads.spans(len(rows), 1 << 18), threads.all_cores(), "Sorting")
    return out


def scale_of(ratings: Floats) -> Scale:
    """1 to 5 where all ratings lie within that, else the lowest and highest."""
    lowest, highest = float(ratings.min(initial=np.inf)), float(ratings.max(initial=-np.inf))
    return (1.0, 5.0) if lowest >= 1 and highest <= 5 else (lowest, highest)
