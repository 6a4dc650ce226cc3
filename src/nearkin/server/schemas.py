"""The shapes of requests and answers."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema

from nearkin.data import id_text
from nearkin.data.limits import ID_LENGTH
from nearkin.errors import NearkinError
from nearkin.io.values.times import seconds
from nearkin.server import limits
from nearkin.store.rows import LARGEST_QUANTITY, TEXT_LENGTH


def _checked_by(convert: Callable[[Any], Any], *shapes: dict[str, Any]) -> tuple[Any, Any]:
    """Let the library's own rule decide, and Pydantic name the field."""

    def validate(value: Any) -> Any:
        try:
            return convert(value)
        except NearkinError as error:
            raise ValueError(str(error)) from None

    return PlainValidator(validate), WithJsonSchema({"anyOf": list(shapes)})


_ID = {"type": "string", "minLength": 1, "maxLength": ID_LENGTH}
_id_rule, _id_shape = _checked_by(id_text, _ID, {"type": "integer"})
_time_rule, _time_shape = _checked_by(
    seconds, {"type": "number"}, {"type": "string", "format": "date-time"}
)

Id = Annotated[str, _id_rule, _id_shape]
QueryId = Annotated[str, _id_rule, WithJsonSchema(_ID)]
Time = Annotated[float, _time_rule, _time_shape, Field(description="Unix seconds, or ISO 8601.")]
Number = Annotated[
    float, Field(strict=True, allow_inf_nan=False, ge=-LARGEST_QUANTITY, le=LARGEST_QUANTITY)
]
Count = Annotated[int, Field(ge=0, le=limits.N, description="How many to list.")]
Text = Annotated[str, Field(max_length=TEXT_LENGTH)]
Variety = Annotated[float, Field(ge=0, le=1, description="Favors less popular items.")]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Line(Request):
    """One line of a history. With no rating, it is the top one."""

    item: Id
    rating: Number | None = None
    quantity: Number | None = None
    time: Time | None = None


History = Annotated[list[Line], Field(max_length=limits.BATCH_ROWS)]
Items = Annotated[list[Id], Field(max_length=limits.BATCH_ROWS)]


class Interaction(Request):
    user: Id
    item: Id
    rating: Number | None = Field(None, description="Required in a store of ratings.")
    quantity: Number | None = Field(None, description="Events only. Negative for a return.")
    time: Time | None = None
    basket: Id | None = Field(None, description="Events only.")
    id: Id | None = Field(None, description="Makes a retry count once.")


class ItemChange(Request):
    """A field that is left out stays as it is."""

    item: Id
    title: Text | None = None
    categories: Annotated[list[Text], Field(max_length=limits.CATEGORIES)] | None = None
    available: Annotated[bool, Field(strict=True)] | None = None


class ListRequest(Request):
    """With both a user and a history, the history stands in for the user's own."""

    history: History | None = None
    user: Id | None = None
    n: Count = 10
    category: Text | None = None
    exclude: Items | None = None
    only: Items | None = None
    variety: Variety = 0.0
    why: bool = False


class ExplanationRequest(Request):
    history: History
    item: Id


class Answer(BaseModel):
    model_version: int = Field(description="The number of writes that the answering model holds.")


class Problem(BaseModel):
    error: str
    field: str | None = Field(description="The part of the request that is at fault, if one is.")
    model_version: int


class Listed(BaseModel):
    item: str
    score: float
    source: str
    title: str | None
    why: str | None = None


class ListAnswer(Answer):
    items: list[Listed]
    unknown_items: list[str] = Field(description="Items of the history that the model lacks.")


class PredictionAnswer(Answer):
    prediction: float
    source: str
    support: int


class Neighbor(BaseModel):
    id: str
    similarity: float
    common: int
    title: str | None


class NeighborsAnswer(Answer):
    neighbors: list[Neighbor]


class Part(BaseModel):
    kind: Literal["base", "people", "item", "other", "adjustment"]
    label: str
    contribution: float


class Sum(BaseModel):
    parts: list[Part]
    total: float


class Shared(BaseModel):
    item: str
    title: str | None
    people: int


class ExplanationAnswer(Answer):
    why: str
    source: str
    ranking: Sum | None
    rating: Sum | None
    shared: list[Shared]


class Stored(BaseModel):
    user: str
    item: str
    rating: float | None
    quantity: float | None
    time: float | None = Field(description="Unix seconds.")
    basket: str | None
    title: str | None


class InteractionsAnswer(Answer):
    interactions: list[Stored]


class WriteAnswer(Answer):
    changed: int = Field(description="Rows stored, changed or removed. A repeat changes none.")
    write_version: int = Field(description="Everyone sees this write from this model version on.")


class Item(BaseModel):
    item: str
    title: str | None
    categories: list[str]
    available: bool


class ItemsAnswer(Answer):
    items: list[Item]


class User(BaseModel):
    user: str
    items: int


class UsersAnswer(Answer):
    users: list[User]


class InfoAnswer(Answer):
    kind: Literal["ratings", "events"]
    scale: list[float] | None = Field(description="The lowest and the highest rating.")
    users: int
    items: int
    pairs: int
    categories: list[str]
    settings: dict[str, Any]
    writable: bool
    access: Literal["lists", "full"]


class HealthAnswer(Answer):
    status: Literal["ok", "degraded"]
    pending_writes: int
    refresh_lag_seconds: float
    refresh_error: str | None
