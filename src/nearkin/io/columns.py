"""Which column plays which role."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from nearkin.errors import DataError
from nearkin.io.options import ReadOptions, option
from nearkin.io.tables import WIDE_HINT, InputTable, listed, quoted

Purpose = Literal["interactions", "pairs", "catalog"]

_PEOPLE = "user customer client member visitor reviewer buyer shopper reader listener rater person"
_THINGS = "item product movie film book article song track artist game video recipe joke anime"
_PLACES = "business restaurant hotel place venue location course content"
_ORDERS = "basket order invoice transaction receipt cart"


def _ids_of(nouns: str) -> str:
    endings = "id", "no", "nr", "number", "code", "key", "idx"
    return " ".join(f"{noun}{end} id{noun}" for noun in nouns.split() for end in endings)


def _names_of(nouns: str) -> str:
    return " ".join(f"{noun}name {noun}title {noun}description" for noun in nouns.split())


_ITEM_IDS = f"{_ids_of(_THINGS)} stockcode iid asin isbn"
_OTHER_ITEM_IDS = f"{_ids_of(_PLACES)} sku productsku itemsku lineitemsku parentasin ean upc"
_TITLES = f"title {_names_of(_THINGS)} {_names_of(_PLACES)} lineitemname"

# The usual names of each role, in ranks. Two columns of a role's best rank are an error.
_USUAL = {
    "user": (
        f"{_ids_of('user customer')} uid custid",
        f"{_ids_of(_PEOPLE)} accountid",
        f"{_PEOPLE} users customers critic",
        "email customeremail useremail",
        "username customername reviewername",
    ),
    "item": (_ITEM_IDS, _OTHER_ITEM_IDS, f"{_THINGS} items products movies", _PLACES),
    "rating": (
        "rating ratings stars",
        "star starrating userrating myrating yourrating bookrating movierating productrating "
        "itemrating reviewrating customerrating ratingvalue overallrating reviewscore userscore",
        "score overall",
    ),
    "quantity": (
        "quantity qty",
        "quantities units unitssold quantityordered orderquantity orderqty lineitemquantity "
        "itemquantity productquantity productqty",
        "count plays playcount listens listencount views viewcount clicks purchases visits",
    ),
    "time": (
        "timestamp ts datetime unixtime unixtimestamp unixreviewtime eventtime timestampms",
        "invoicedate orderdate purchasedate transactiondate ratingdate reviewdate eventdate "
        "saledate daterated ordertime purchasetime ratedat orderedat purchasedat tdat",
        "date createdat created",
        "time reviewtime",
    ),
    "basket": (_ids_of(_ORDERS), _ORDERS, "sessionid session"),
    "value": ("value",),
    "title": (_TITLES, "description"),
    "categories": ("categories category genres genre", "productcategory categoryname"),
    "available": ("available availability isavailable instock", "active isactive"),
}
_CATALOG = {
    "item": (*_USUAL["item"][:2], "id code", *_USUAL["item"][2:]),
    "title": (_TITLES, "name", "description", _THINGS),
    "categories": (*_USUAL["categories"], "tags"),
    "available": _USUAL["available"],
}
_INTERACTIONS = {role: ranks for role, ranks in _USUAL.items() if role != "available"}
_VOCABULARIES = {"interactions": _INTERACTIONS, "pairs": _INTERACTIONS, "catalog": _CATALOG}
_ORDER = {
    "interactions": ("user", "item", "value", "time"),
    "pairs": ("user", "item"),
    "catalog": ("item", "title", "categories", "available"),
}
_DESCRIPTIVE = ("title", "categories")
_ASIDES = re.compile(r"\([^()]*\)|\[[^][]*\]|:(token|float)$")


def key(name: str) -> str:
    """A name without case, spacing, punctuation or a unit: "User ID (hashed)" is "userid"."""
    plain = unicodedata.normalize("NFKC", name[:200]).casefold().strip()
    return "".join(filter(str.isalnum, _ASIDES.sub("", plain)))


@cache
def _ranks(purpose: Purpose) -> dict[str, dict[str, int]]:
    return {
        role: {name: at for at, names in reversed(list(enumerate(ranks))) for name in names.split()}
        for role, ranks in _VOCABULARIES[purpose].items()
    }


@dataclass(frozen=True)
class ColumnMatcher:
    """Finds the columns that a purpose needs, as the options direct."""

    purpose: Purpose
    options: ReadOptions

    def roles_in(self, cells: Sequence[str]) -> set[str]:
        """The roles that these cells would name, if they were a header."""
        keys = set(map(key, cells[:1000]))
        given = {role: key(name) for role, name in self._given().items() if isinstance(name, str)}
        roles = {role for role, name in given.items() if name in keys and name.strip("0123456789")}
        keys.difference_update(given.values())
        for role, ranks in _ranks(self.purpose).items():
            if role not in roles and (names := keys & ranks.keys()):
                roles.add(role)
                keys.remove(min(names, key=ranks.__getitem__))
        return roles

    def find(self, table: InputTable) -> dict[str, int]:
        """The position of each role's column. "value" may hold ratings or quantities."""
        given = self._given()
        found = {role: chosen(table, role, name) for role, name in given.items() if name != ""}
        for role, at in found.items():
            twin = next((r for r in found if found[r] == at and r not in _DESCRIPTIVE), role)
            if twin != role and role not in _DESCRIPTIVE:
                name = quoted(table.names[at])
                raise DataError(f"The column {name} cannot be both the {twin} and the {role}.")
        settled = set(given) | ({"value"} if given.keys() & {"rating", "quantity"} else set())
        found |= (self._by_name if table.named else self._by_position)(table, found, settled)
        if self.purpose != "catalog" and "item" not in found and "title" in found:
            found["item"] = found.pop("title")
        if found.keys() & {"rating", "quantity"}:
            found.pop("value", None)
        needed = ("item",) if self.purpose == "catalog" else ("user", "item")
        if lacking := [role for role in needed if role not in found]:
            raise self._lacking(table, lacking)
        return found

    def _given(self) -> dict[str, str | int]:
        names = {role: getattr(self.options, role, None) for role in _ranks(self.purpose)}
        return {r: "" if name is False else name for r, name in names.items() if name is not None}

    def _by_name(
        self, table: InputTable, given: dict[str, int], settled: set[str]
    ) -> dict[str, int]:
        free = {at: key(name) for at, name in enumerate(table.names) if at not in given.values()}
        found = {}
        for role, ranks in _ranks(self.purpose).items():
            matches = {at: ranks[name] for at, name in free.items() if name in ranks}
            if role in settled or not matches:
                continue
            best = [at for at, rank in matches.items() if rank == min(matches.values())]
            used = self.purpose != "pairs" or role in _ORDER["pairs"]
            if len(best) > 1 and used and role not in (*_DESCRIPTIVE, "value"):
                names = listed([table.names[at] for at in best])
                raise DataError(
                    f"In {table.label}, the {role} could be any of the columns {names}. "
                    f"{self._remedy([role])}"
                )
            found[role] = best[0]
            del free[best[0]]
        return found

    def _by_position(
        self, table: InputTable, given: dict[str, int], settled: set[str]
    ) -> dict[str, int]:
        order = _ORDER[self.purpose]
        free = [at for at in range(len(table.names)) if at not in given.values()]
        if len(table.names) > 4:
            order = order[:2]
            if self.purpose == "interactions" and not {"user", "item"} <= settled:
                raise DataError(
                    f"There are {len(table.names)} columns in {table.label} and no header that "
                    "names them, where user, item, rating and time would be four. Give their "
                    f"positions, from 0, with {option('user')}, {option('item')} and so on. "
                    f"{WIDE_HINT}"
                )
        elif self.purpose == "catalog" and table.from_file and len(table.names) == 4:
            order = order[:2]
        return dict(zip([role for role in order if role not in settled], free, strict=False))

    def _lacking(self, table: InputTable, roles: list[str]) -> DataError:
        if len(table.names) == 1 and table.from_file:
            return DataError(
                f"There is only one column in {table.label}, and no {roles[-1]} column. "
                f"If its lines have several cells, say what parts them with {option('separator')}."
            )
        wide = f" {WIDE_HINT}" if self.purpose == "interactions" and len(table.names) > 2 else ""
        headless = " If the first row is data, pass header=False (--no-header)."
        return DataError(
            f"Found no {' or '.join(roles)} column in {table.label}, whose columns are "
            f"{listed(table.names)}. {self._remedy(roles)}{wide}"
            f"{headless if table.from_file and len(roles) == 2 else ''}"
        )

    def _remedy(self, roles: list[str]) -> str:
        if self.purpose == "catalog":
            return f"Name the right one '{roles[0]}', or use read_catalog(..., {roles[0]}=)."
        return f"Choose with {' and '.join(map(option, roles))}."


def chosen(table: InputTable, role: str, given: object) -> int:
    """The position of the column that an option names."""
    text = str(given)
    if text in table.names:
        return table.names.index(text)
    alike = [at for at, name in enumerate(table.names) if key(name) == key(text) != ""]
    if len(alike) == 1 and not isinstance(given, int):
        return alike[0]
    if text.isdecimal() and len(text) < 9 and int(text) < len(table.names):
        return int(text)
    raise DataError(
        f"There is no column {quoted(text)} for the {role} in {table.label}, whose columns are "
        f"{listed(table.names)}."
    )
