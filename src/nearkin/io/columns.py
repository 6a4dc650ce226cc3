"""Which column plays which role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nearkin.data.events import TYPES, code_of
from nearkin.data.ids import Ids
from nearkin.errors import DataError, QuestionError
from nearkin.io import vocabulary
from nearkin.io.options import CATALOG, ReadOptions, option
from nearkin.io.tables import WIDE_HINT, InputTable, listed, quoted, share
from nearkin.io.vocabulary import Purpose, key

Roles = dict[str, int]  # The position of each role's column. "value" holds ratings or quantities.

DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}"
_DESCRIPTIVE = ("title", "categories")
_NUMBER = r"(?i)^([-+(−]?[\d.,' ]+(e[-+]?\d+)?[-)]?|true|false)$"
_UNIX_TIME = r"^[1-9]\d{8,}(\.\d+)?$"  # From 1973 on. No count is this large on every row.
_VAGUE = ("time", "basket", "event")  # The roles that cells can show.
_FEW_BLANKS = 0.05
_PERSONAL_NAMES = 4  # The rank from which a user's column may not tell people apart.


@dataclass(frozen=True)
class ColumnMatcher:
    """Finds the columns that a purpose needs, as the options direct."""

    purpose: Purpose
    options: ReadOptions
    known: Ids | None = None  # The items that a catalog is meant to describe.

    def keyword(self, name: str) -> str:
        """The keyword that sets an option for this purpose."""
        return CATALOG + name if self.purpose == "catalog" else name

    def setting(self, name: str) -> object:
        """An option's value for this purpose."""
        return getattr(self.options, self.keyword(name), None)

    def ask(self, question: str, **offers: Sequence[object]) -> QuestionError:
        """A question that these options settle."""
        keywords = {self.keyword(name): values for name, values in offers.items()}
        advice = " and ".join(map(option, keywords))
        return QuestionError(f"{question} Choose with {advice}.", **keywords)

    def roles_in(self, cells: Sequence[str]) -> set[str]:
        """The roles that these cells would name, if they were a header."""
        given = {role: key(name) for role, name in self.given().items() if isinstance(name, str)}
        keys = {key(cell): cell for cell in cells[:1000]}
        roles = {role for role, name in given.items() if name in keys and name.strip("0123456789")}
        for name in keys.keys() - given.values():
            usual = vocabulary.ranks(keys[name], self.purpose)
            roles.update([role for role in usual if role not in roles][:1])
        return roles

    def given(self) -> dict[str, object]:
        """The columns that options name, by role."""
        names = {role: self.setting(role) for role in vocabulary.roles(self.purpose)}
        return {role: name for role, name in names.items() if name is not None}

    def unskipped(self, table: InputTable) -> list[int]:
        """The positions of the columns that may be read."""
        names: tuple[object, ...] = getattr(self.options, self.keyword("skip")) or ()
        skipped = {chosen(table, "to skip", name) for name in names}
        return [at for at in range(len(table.header)) if at not in skipped]

    def find(self, table: InputTable) -> Roles:
        """The column of each role that the table fills."""
        given = self.given()
        found = {
            role: chosen(table, f"for the {role}", name)
            for role, name in given.items()
            if name != ""
        }
        for role, at in found.items():
            twin = next((r for r in found if found[r] == at and r not in _DESCRIPTIVE), role)
            if twin != role and role not in _DESCRIPTIVE and {twin, role} != {"user", "basket"}:
                name = quoted(table.names[at])
                raise DataError(f"The column {name} cannot be both the {twin} and the {role}.")
        free = [at for at in self.unskipped(table) if at not in found.values()]
        roles = [role for role in vocabulary.roles(self.purpose) if role not in given]
        if given.keys() & {"rating", "quantity"}:
            roles = [role for role in roles if role != "value"]
        if table.named:
            self._add_by_name(table, found, free, roles)
        elif not {"item", "item" if self.purpose == "catalog" else "user"} <= given.keys():
            found |= self._by_position(table, free, roles)
        if found.keys() & {"rating", "quantity"}:
            found.pop("value", None)
        return found

    def completed(self, table: InputTable, found: Roles) -> Roles:
        """The roles with all that is needed. Baskets stand in where there are no users."""
        found = dict(found)
        if self.purpose == "interactions":
            if table.record is not None and self.options.basket is None:
                found.setdefault("basket", table.record)
            if "basket" in found:
                found.setdefault("user", found["basket"])
        needed = ("item",) if self.purpose == "catalog" else ("user", "item")
        if lacking := [role for role in needed if role not in found]:
            raise self._lacking(table, lacking)
        return found

    def _add_by_name(
        self, table: InputTable, found: Roles, free: list[int], roles: list[str]
    ) -> None:
        usual = {at: vocabulary.ranks(table.names[at], self.purpose) for at in free}
        if self.purpose != "catalog":
            for ranks in usual.values():  # A title can stand in for an item's id.
                if "title" in ranks:
                    ranks.setdefault("item", 10 + ranks["title"])
        for role in roles:
            if self.purpose == "pairs" and role not in ("user", "item"):
                continue
            ranked = {at: ranks[role] for at, ranks in usual.items() if role in ranks}
            if role == "item" and self.known is not None:
                ranked = self._matching(table, ranked, free) or ranked
            at = self._best(table, role, ranked) if ranked else None
            if (
                self.purpose == "interactions"
                and role in _VAGUE
                and (at is None or not table.filled_share(at))
            ):
                shown = _shown_by_cells(table, role, list(usual), found)
                at = at if shown is None else shown
            if at is not None:
                found[role] = at
                del usual[at]

    def _best(self, table: InputTable, role: str, ranked: dict[int, float]) -> int:
        """The best-named column, of those that are about as filled as any."""
        usual = min(ranked, key=ranked.__getitem__)
        if len(ranked) > 1 and (self.purpose != "catalog" or role == "item"):
            filled = {at: table.filled_share(at) for at in ranked}
            # A name, a free description or a tally takes the place of an empty column only.
            last = {"user": _PERSONAL_NAMES, "item": 11, "time": 3}.get(role, 0)
            rivals = [at for at in ranked if ranked[at] < last or not filled[usual]]
            most = max(filled[at] for at in [usual, *rivals])
            ranked = {at: rank for at, rank in ranked.items() if filled[at] >= most - _FEW_BLANKS}
        best = [at for at, rank in ranked.items() if rank == min(ranked.values())]
        if len(best) > 1 and role not in (*_DESCRIPTIVE, "value") and ranked[best[0]] < 10:
            names = [table.names[at] for at in best]
            raise self.ask(
                f"In {table.label}, the {role} could be any of the columns {listed(names)}.",
                **{role: names},
            )
        if usual not in ranked:
            table.remarks.append(
                f"The {role} was read from {quoted(table.names[best[0]])}, as "
                f"{quoted(table.names[usual])} is often blank. To read that instead, pass "
                f"{option(self.keyword(role), table.names[usual])}."
            )
        return best[0]

    def _matching(
        self, table: InputTable, ranked: dict[int, float], free: list[int]
    ) -> dict[int, float]:
        """The catalog's column that holds the most known items, if any holds some."""
        assert self.known is not None
        known = self.known

        def matches(at: int) -> int:
            return int((known.codes(table.texts(at).unique()) >= 0).sum())

        counts = {at: matches(at) for at in ranked}
        # Counts and prices hit small ids by chance, so an oddly named column must do far better.
        enough = min(len(known), len(table.sample(0))) / 2
        if max(counts.values(), default=0) < enough / 5:
            counts |= {at: count for at in free[:100] if (count := matches(at)) > enough}
        if not any(counts.values()):
            return {}
        return {min(counts, key=lambda at: (-counts[at], ranked.get(at, 10))): 0}

    def _by_position(self, table: InputTable, free: list[int], roles: list[str]) -> Roles:
        if self.purpose == "catalog":
            order = ["item", "title", "categories", "available"]
            plain = len(free) < 4 or (len(free) == 4 and not table.from_file)
            order = order if plain else order[:2]
        elif self.purpose == "pairs":
            order = ["user", "item"]
        else:
            order = self._order_of_interactions(table, free, roles)
        return dict(zip([role for role in order if role in roles], free, strict=False))

    def _order_of_interactions(
        self, table: InputTable, free: list[int], roles: list[str]
    ) -> list[str]:
        """User, item, rating and time, unless the cells show that this cannot be."""
        if len(free) > 4:
            raise _unnamed(table, "where user, item, rating and time would be four")
        order: list[str] = [role for role in ("user", "item", "value", "time") if role in roles]
        if len(free) < 3 or "value" not in order or not table.sample(free[0]).len():
            return order
        value = order.index("value")
        cells = [table.texts(at).drop_nulls().head(100) for at in free[: value + 1]]
        dated = [at for at, c in enumerate(cells) if len(c) and c.str.contains(DATE).all()]
        if "time" in order and dated and self.options.kind != "ratings":
            order = order[:value]
            return [*order[: dated[0]], "time", *order[dated[0] :]]
        values = cells[value].filter(cells[value] != str(self.options.missing))
        if len(free) == value + 1 and self.options.kind == "events" and "time" in order:
            timed = len(values) and values.str.contains(_UNIX_TIME).all()
            return [*order[:value], "time" if timed else "value"]
        if len(values) and not values.str.contains(_NUMBER).any() and "event" in roles:
            if share(values.is_in([v for v in values.unique() if code_of(v) is not None])) > 0.5:
                return [*order[:value], "event", *order[value + 1 :]]
            raise _unnamed(table, f"and column {free[value]} holds no ratings")
        return order

    def _lacking(self, table: InputTable, roles: list[str]) -> DataError:
        if len(table.names) == 1 and table.from_file:
            return QuestionError(
                f"There is only one column in {table.label}, and no {roles[-1]} column. "
                f"If its lines have several cells, say what parts them with {option('separator')}.",
                separator=[],
            )
        error = self.ask(
            f"Found no {' or '.join(roles)} column in {table.label}, whose columns are "
            f"{listed(table.header)}.",
            **dict.fromkeys(roles, table.header),
        )
        message = str(error)
        if self.purpose == "interactions" and len(table.names) > 2 and "item" in roles:
            message += f" {WIDE_HINT} {BASKETS_HINT}"
            error.options["layout"] = ["wide", "baskets"]
        if table.from_file and len(roles) == 2:
            message += " If the first row is data, pass header=False (--no-header)."
            error.options["header"] = [False]
        return QuestionError(message, **error.options)


BASKETS_HINT = f"For one basket on each line, pass {option('layout', 'baskets')}."


def _unnamed(table: InputTable, trouble: str) -> QuestionError:
    firsts = (table.texts(at).head(1).to_list() or [None] for at in range(len(table.names[:12])))
    cells = ", ".join(f"{at}: {quoted(first[0] or '')}" for at, first in enumerate(firsts))
    return QuestionError(
        f"There are {len(table.names)} columns in {table.label} and no header that names them, "
        f"{trouble}. Its first row is {cells}. Give the positions of those to read with "
        f"{option('user')}, {option('item')} and so on; the others stay unread. "
        f"{WIDE_HINT} {BASKETS_HINT}",
        **dict.fromkeys(("user", "item", "rating", "quantity", "time"), table.names),
        layout=["wide", "baskets"],
    )


def _shown_by_cells(table: InputTable, role: str, free: list[int], found: Roles) -> int | None:
    """A column with a vague name, whose cells show that it has the role."""
    keys = {at: key(table.names[at]) for at in free[:1000]}
    fitting = []
    if role == "event":
        named = (at for at in keys if keys[at] in vocabulary.VAGUE_EVENTS)
        hinted = (at for at in keys if vocabulary.EVENT_ENDINGS.search(keys[at]))
        fitting = [at for at in named if _mostly_events(table, at)]
        fitting = fitting or [at for at in hinted if _only_events(table, at)]
    elif role == "time":
        timely = (at for at in keys if re.search("date|time|dt$|(ed|_)at$", keys[at]))
        for at in (at for at in timely if vocabulary.VAGUE_TIME.match(keys[at])):
            if share(table.texts(at).fill_null("").str.contains(DATE)) > 1 - _FEW_BLANKS:
                fitting.append(at)
    else:
        vague = (at for at in keys if keys[at] in vocabulary.VAGUE_BASKETS)
        fitting = [at for at in vague if _numbers_orders(table, at, found)][:1]
    return fitting[0] if len(fitting) == 1 else None


def _mostly_events(table: InputTable, at: int) -> bool:
    names = table.texts(at).drop_nulls()
    return share(names.is_in([n for n in names.unique() if code_of(n) is not None])) > 0.5


def _only_events(table: InputTable, at: int) -> bool:
    """Whether all cells name events, and at least two types of interest."""
    codes = set(map(code_of, table.texts(at).drop_nulls().unique()))
    return None not in codes and len(codes & set(range(len(TYPES)))) > 1


def _numbers_orders(table: InputTable, at: int, found: Roles) -> bool:
    """Whether a column's values repeat on neighboring rows, which share their user and time."""
    cells = table.texts(at)
    same = (cells == cells.shift()).fill_null(False)
    if not same.any() or share(cells.fill_null("").str.contains(r"\d")) < 0.9:
        return False
    alike = [table.texts(found[role]) for role in ("user", "time") if role in found]
    return bool(alike) and all((c == c.shift()).filter(same).all() for c in alike)


def chosen(table: InputTable, what: str, given: object) -> int:
    """The position of the column that an option names."""
    text, names = str(given), table.header
    if text in names:
        return names.index(text)
    for spellings in names, [name.rpartition(".")[2] for name in names]:
        alike = [at for at, name in enumerate(spellings) if key(name) == key(text) != ""]
        if len(alike) == 1 and not isinstance(given, int):
            return alike[0]
    if text.isdecimal() and len(text) < 9 and int(text) < len(names):
        return int(text)
    raise DataError(
        f"There is no column {quoted(text)} {what} in {table.label}, whose columns are "
        f"{listed(names)}."
    )
