"""The fields that several routes share, and those that derive from a list's rules."""

from typing import Annotated, Any, NotRequired

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    create_model,
    with_config,
)
from typing_extensions import TypedDict

from nearkin.data import id_text
from nearkin.data.limits import ID_LENGTH
from nearkin.errors import NearkinError
from nearkin.lists.rules import TAKEN, ListKind
from nearkin.server import limits
from nearkin.store.checking import LARGEST_QUANTITY, TEXT_LENGTH


def _id(value: Any) -> str:
    """Let the library's own rule decide, and Pydantic name the field."""
    try:
        return id_text(value)
    except NearkinError as error:
        raise ValueError(str(error)) from None


_ID = {"type": "string", "minLength": 1, "maxLength": ID_LENGTH}
_TIME = {"anyOf": [{"type": "number"}, {"type": "string", "format": "date-time"}]}

Id = Annotated[str, PlainValidator(_id), WithJsonSchema({"anyOf": [_ID, {"type": "integer"}]})]
QueryId = Annotated[str, PlainValidator(_id), WithJsonSchema(_ID)]
Ids = Annotated[list[Id], Field(max_length=limits.BATCH_ROWS)]
QueryIds = Annotated[list[QueryId], Field(max_length=limits.N)]
# The library reads a request's times together, as it does a column.
Time = Annotated[Any, WithJsonSchema(_TIME), Field(description="Unix seconds, or ISO 8601.")]
Number = Annotated[
    float, Field(strict=True, allow_inf_nan=False, ge=-LARGEST_QUANTITY, le=LARGEST_QUANTITY)
]
Count = Annotated[int, Field(ge=0, le=limits.N, description="How many to list.")]
Text = Annotated[str, Field(max_length=TEXT_LENGTH)]
Search = Annotated[str, Field(max_length=limits.SEARCH_LENGTH)]
Event = Annotated[
    Text,
    Field(description="view, wish, cart or purchase; or unwish, uncart, refund or dislike."),
]


@with_config(ConfigDict(extra="forbid"))
class Line(TypedDict):
    """One line of a history, for which a bare id may stand. With no rating, it is the top one."""

    item: Id
    rating: NotRequired[Number | None]
    quantity: NotRequired[Number | None]
    time: NotRequired[Time]
    event: NotRequired[Event | None]


def _as_line(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"item": entry}


Lines = Annotated[
    list[Annotated[Line, BeforeValidator(_as_line)]],
    Field(max_length=limits.BATCH_ROWS),
]


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Query(Fields):
    min_version: int | None = Field(
        None, ge=0, lt=2**63, description="A `write_version` that the answer must hold."
    )


def _several(value: Any) -> Any:
    """One text or a list of them, where a blank one, as a form sends it, is none."""
    texts = value if isinstance(value, list) else [value]
    return [text for text in texts if text not in ("", None)] or None


_Texts = Annotated[
    Annotated[list[Text], Field(max_length=limits.N)] | None, BeforeValidator(_several)
]
_Keyed = Annotated[
    Any, WithJsonSchema({"type": "object", "additionalProperties": {"type": "number"}})
]
# By a rule's form, its type in a query string and in a body. The library checks the values.
_FORMS: dict[str, tuple[Any, Any]] = {
    "items": (QueryIds | None, Ids | None),
    "names": (_Texts, _Texts),
    "terms": (_Texts, _Texts),
    "factors": (_Texts, _Keyed),
    "counts": (_Texts, _Keyed),
    "bool": (bool | None, bool | None),
    "int": (int | None, int | None),
    "float": (float | None, float | None),
}


def with_rules(shape: type[Query], kind: ListKind, *, in_body: bool = False) -> type[Query]:
    """`shape`, with a field for each rule that this kind of list takes."""
    rules: dict[str, Any] = {
        name: (
            _FORMS[rule.metadata["form"]][in_body],
            Field(None, description=rule.metadata["help"]),
        )
        for name, rule in TAKEN[kind].items()
    }
    name = shape.__name__.removesuffix("Body") + "Request"
    return create_model(name, __base__=shape, __doc__=shape.__doc__, **rules)
