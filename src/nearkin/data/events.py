"""The types of event: their names, their usual spellings, and what takes each back."""

import re
from functools import lru_cache

from nearkin.errors import DataError, unknown

# A type's code is its position, which stores and saved models hold: only ever append.
NAMES = ("view", "wish", "cart", "purchase", "unwish", "uncart", "refund", "dislike")
VIEW, WISH, CART, PURCHASE, UNWISH, UNCART, REFUND, DISLIKE = range(len(NAMES))
TYPES = NAMES[: PURCHASE + 1]  # Those that show interest, weakest first.

# What cancels all of a user's earlier events of a type on that item. Purchases are also net of
# refunds, by quantity.
TAKEN_BACK_BY = {
    VIEW: (REFUND, DISLIKE),
    WISH: (UNWISH, REFUND, DISLIKE),
    CART: (UNCART, REFUND, DISLIKE),
    PURCHASE: (DISLIKE,),
    DISLIKE: (WISH, CART, PURCHASE),
}

_SPELLINGS = {
    VIEW: "view views viewed pv pageview pageviewed viewcontent detail detailview detailpageview "
    "viewdetail click clicks clicked clickout select selected selectcontent visit visited browse "
    "browsed look open opened read watch watched play played listen listened",
    WISH: "wish wished wishlist wishlisted addwishlist addedwishlist wishlistadd fav favorite "
    "favourite favorited favourited addfavorite addfavorites addfavourite addfavourites like "
    "liked save saved saveforlater bookmark bookmarked collect star starred addlist watchlist "
    "addwatchlist follow share shared",
    CART: "cart carts carted addcart addedcart cartadd atc added basket addbasket addedbasket "
    "basketadd addbag addedbag viewcart checkout begincheckout startcheckout startedcheckout "
    "checkoutstart checkoutstarted initiatecheckout addpaymentinfo addshippinginfo",
    PURCHASE: "purchase purchases purchased buy bought order orders ordered transaction sale sold "
    "paid payment alipay conversion placeorder placedorder orderplaced ordercompleted "
    "completedorder checkoutcompleted purchasecomplete purchasecompleted ecommercepurchase "
    "booking booked",
    UNWISH: "unwish removewishlist removedwishlist wishlistremove unfav unfavorite unfavourite "
    "removefavorite removefavorites removefavourite removefavourites unlike unliked unsave "
    "unbookmark unstar unfollow removewatchlist",
    UNCART: "uncart remove removed removecart removedcart cartremove cartremoved deletecart "
    "removebasket removedbasket basketremove removebag",
    REFUND: "refund refunded return returned cancel cancelled canceled cancellation cancelorder "
    "cancelledorder canceledorder ordercancelled ordercanceled orderrefunded refundedorder "
    "orderreturned chargeback",
    DISLIKE: "dislike disliked thumbsdown thumbdown downvote notinterested hide hidden",
}
_CODES = {word: code for code, words in _SPELLINGS.items() for word in words.split()}
# "Product Added to Cart", "add_to_cart" and "addtocart" differ only in these.
_FILLERS = re.compile(r"[\W_]|products?|items?|shopping")
_JOINTS = re.compile(r"^(add|added|remove|removed|delete)(?:to|from)")


@lru_cache(1024)
def code_of(spelling: str) -> int | None:
    """The type that a name usually means, whatever its case and punctuation."""
    return _CODES.get(_JOINTS.sub(r"\1", _FILLERS.sub("", spelling[:100].lower())))


def event_code(spelling: object) -> int:
    """`code_of`, where an unknown name is an error."""
    code = code_of(spelling) if isinstance(spelling, str) else None
    if code is None:
        raise DataError(str(unknown("event", str(spelling)[:40], NAMES)))
    return code
