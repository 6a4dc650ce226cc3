"""The names that columns usually have."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Literal

Purpose = Literal["interactions", "pairs", "catalog"]

_PEOPLE = (
    "user customer client member visitor reviewer buyer shopper reader listener rater person "
    "household"
)
_THINGS = "item product movie film book article song track artist game video recipe joke anime"
_PLACES = "business restaurant hotel place venue location course content beer wine news"
_ORDERS = "basket order invoice transaction receipt cart bill"
_ACTS = f"{_ORDERS} rating review event sale sales purchase txn trans visit click"


def _joined(nouns: str, endings: str) -> str:
    return " ".join(noun + ending for noun in nouns.split() for ending in endings.split())


def _ids_of(nouns: str) -> str:
    return f"{_joined(nouns, 'id no nr num number code key idx uuid')} {_joined('id', nouns)}"


_ITEM_IDS = f"{_ids_of(_THINGS)} stockcode iid asin isbn"
_OTHER_ITEM_IDS = (
    f"{_ids_of(_PLACES)} sku skuid productsku itemsku lineitemsku variantsku parentasin ean upc "
    "gtin barcode isbn13 itemsid productsid appid"
)
_TITLES = (
    f"title {_joined(f'{_THINGS} {_PLACES}', 'name title description')} "
    f"{_joined('lineitem lineitems items products', 'name title')}"
)

# The usual names of each role, in ranks, the best first.
_INTERACTIONS = {
    "user": (
        f"{_ids_of('user customer')} uid custid",
        f"{_ids_of(_PEOPLE)} accountid userpseudoid fullvisitorid anonymousid distinctid",
        f"{_PEOPLE} users customers critic",
        f"email emailaddress {_joined('customer user buyer billing', 'email emailaddress')}",
        "username customername reviewername profilename reviewprofilename",
    ),
    "item": (
        _ITEM_IDS,
        _OTHER_ITEM_IDS,
        f"{_THINGS} items products movies itemids productids skus",
        _PLACES,
    ),
    "rating": (
        "rating ratings stars",
        "star starrating userrating myrating yourrating bookrating movierating productrating "
        "itemrating reviewrating customerrating ratingvalue overallrating reviewscore userscore "
        "myscore reviewoverall",
        "score overall",
    ),
    "quantity": (
        "quantity qty",
        "quantities units unitssold quantityordered orderquantity orderqty lineitemquantity "
        "itemquantity productquantity productqty qtyordered quantitypurchased",
        "count plays playcount listens listencount views viewcount clicks purchases visits",
    ),
    "time": (
        "timestamp ts datetime unixtime unixtimestamp unixreviewtime eventtime eventtimestamp "
        "timestampms",
        f"{_joined(_ACTS, 'date dt datetime timestamp')} daterated ordertime purchasetime "
        "transactiontime ratedat orderedat purchasedat orderpurchasetimestamp tdat",
        "date createdat created datecreated createddate",
        "time reviewtime",
    ),
    "basket": (_ids_of(_ORDERS), f"{_ORDERS} ordername", "sessionid session"),
    "event": (
        _joined("event behavior behaviour action interaction activity", "type name") + " btag",
        "event behavior behaviour action interaction",
    ),
    "value": ("value",),
    "title": (_TITLES, "description"),
    "categories": (
        "categories category genres genre",
        "productcategory categoryname itemcategory productcategoryname",
    ),
}
_CATALOG = {
    "item": (*_INTERACTIONS["item"][:2], "id code", *_INTERACTIONS["item"][2:]),
    "title": (_TITLES, "name", "description", _THINGS),
    "categories": (*_INTERACTIONS["categories"], "tags"),
    "available": ("available availability isavailable instock stockstatus", "active isactive"),
}

# These say too little by themselves, so they count only where the cells bear them out.
VAGUE_EVENTS = {"type", "kind", "activity", "transactiontype"}
EVENT_ENDINGS = re.compile(r"(type|kind|event|act|action|activity|feedback|signal|verb)$")
VAGUE_BASKETS = {"name", "id", "number", "reference"}
VAGUE_TIME = re.compile(
    r"(?!.*(birth|ship|deliver|releas|expir|cancel|sign|regist|join|publi|due))"
)
STATUS = re.compile(r"(order|financial|payment|(line)?item|fulfill?ment|invoice)?(status|state)")
CANCELLATION = re.compile(r"(is|order|date)?(cancell?(ed|ation)?|refunded|void(ed)?)(at|on|date)?")
# A catalog's columns that can withdraw an item, by saying no or by saying yes.
OFFERED = {"status", "availabilitystatus", "published", "enabled", "visible"}
WITHDRAWN = {"discontinued", "outofstock", "soldout", "unavailable", "deleted", "archived"}
REVIEWS = {"text", "review", "reviewtext", "reviewbody", "body", "comment", "content", "summary"}
CORNERS = {"", "id", "name", "index", "unnamed0"}  # What heads a grid's column of users.

TYPE_NOTE = re.compile(r":(token|float)(_seq)?$")
_ASIDES = re.compile(rf"\([^()]*\)|\[[^][]*\]|{TYPE_NOTE.pattern}")
_HOLDS_ITEMS = re.compile("item|product|line|cart|basket|detail|order")


@lru_cache(4096)
def key(name: str) -> str:
    """A name without case, spacing, punctuation or a unit: "User ID (hashed)" is "userid"."""
    plain = unicodedata.normalize("NFKC", name[:200].replace("#", " no")).casefold().strip()
    return "".join(filter(str.isalnum, _ASIDES.sub("", plain)))


@cache
def _roles_by_key(purpose: Purpose) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {}
    for role, ranks in (_CATALOG if purpose == "catalog" else _INTERACTIONS).items():
        for rank, names in enumerate(ranks):
            for name in names.split():
                found.setdefault(name, {}).setdefault(role, rank)
    return found


def roles(purpose: Purpose) -> list[str]:
    """The roles that columns can have, in the order in which they are handed out."""
    return list(_CATALOG if purpose == "catalog" else _INTERACTIONS)


def ranks(name: str, purpose: Purpose) -> dict[str, float]:
    """The roles that a name is usual for, and how usual: 0 is the most."""
    usual = _roles_by_key(purpose)
    parent, _, child = name.rpartition(".")
    if key(name) in usual or not parent:
        # "Item #" may be an id, or just number an order's lines.
        doubt = 1.5 * ("#" in name)
        return {role: rank + doubt for role, rank in usual.get(key(name), {}).items()}
    # Of nested fields, items.category describes an item, but device.category does not.
    return {
        role: rank + 0.5
        for role, rank in usual.get(key(child), {}).items()
        if role in ("user", "basket") or _HOLDS_ITEMS.search(key(parent))
    }
