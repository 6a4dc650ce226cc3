"""What a store knows about itself."""

import json
import re
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from nearkin.data import Kind, Scale
from nearkin.errors import DataError, SettingError, unknown
from nearkin.io.options import as_scale

KINDS = ("ratings", "events")
HOW_TO_CHANGE_KIND = "For the other kind, make a new store: nearkin import DATA --store new.db"
HOW_TO_CHANGE_SCALE = (
    "To change the scale: live.configure(scale=(LOW, HIGH)), "
    "or nearkin configure --store FILE --scale LOW HIGH"
)
_spells_integer = re.compile(r"0|-?[1-9][0-9]{0,36}").fullmatch


@dataclass(frozen=True)
class Profile:
    kind: Kind
    scale: Scale | None
    settings: dict[str, Any] = field(default_factory=lambda: {"model": "auto"})
    timed: bool = False  # Whether a row has ever come with a time,
    typed: bool = False  # or with a type of event.
    # For "user" and "item", once there is one: whether the ids are given back as integers.
    integer: dict[str, bool] = field(default_factory=dict)
    key: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)  # For hashes.
    erased_version: int = 0  # The version that the last erasure made.
    # The latest imports, each as its number of rows, their hash, and the hash of its file's name.
    imports: list[list[int]] = field(default_factory=list, repr=False)
    migrated_rows: int = 0  # The first rows are from schema 1, which kept no list of imports.
    learned: dict[str, Any] | None = None  # What the stored learned state is, for `live` to judge.
    learning_until: float = 0.0  # Until then one replica is learning, and the others need not.

    @classmethod
    def new(cls, kind: Kind | None, scale: Scale | None) -> "Profile":
        if kind is not None and kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        if kind == "events":
            if scale is not None:
                raise SettingError("Events have no scale. Give one of scale= and kind='events'.")
            return cls("events", None)
        if scale is None:
            raise SettingError("A new store of ratings needs a scale, such as scale=(1, 5).")
        return cls("ratings", checked_scale(scale))

    @classmethod
    def from_json(cls, text: bytes) -> "Profile":
        saved = json.loads(text)
        return cls(**saved | {"scale": saved["scale"] and tuple(saved["scale"])})

    def to_json(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def confirm(self, kind: Kind | None, scale: Scale | None) -> None:
        """Refuse a caller who takes the store for something else."""
        if kind not in (None, self.kind) or (scale is not None and self.scale is None):
            raise SettingError(f"This store holds {self.kind}. {HOW_TO_CHANGE_KIND}")
        if scale is not None and self.scale and checked_scale(scale) != self.scale:
            low, high = self.scale
            raise SettingError(f"This store's scale is {low:g} to {high:g}. {HOW_TO_CHANGE_SCALE}")

    def check_holds(self, kind: Kind) -> None:
        if kind != self.kind:
            raise DataError(
                f"These data are {kind}, and the store holds {self.kind}. {HOW_TO_CHANGE_KIND}"
            )

    def having_seen(self, role: str, as_integers: bool, ids: Iterable[str]) -> "Profile":
        """The first ids decide their type, and integers last until an id cannot be one."""
        integer = self.integer.get(role, as_integers) and all(map(_spells_integer, ids))
        if self.integer.get(role) == integer:
            return self
        return replace(self, integer=self.integer | {role: integer})

    def scale_problem(self, lowest: float, highest: float) -> str | None:
        """Why ratings in this range cannot be stored, if they cannot."""
        if self.scale is None or self.scale[0] <= lowest <= highest <= self.scale[1]:
            return None
        low, high = self.scale
        return (
            f"{lowest if lowest < low else highest:g} is outside this store's scale, {low:g} to "
            f"{high:g}. {HOW_TO_CHANGE_SCALE}"
        )


def checked_scale(scale: Any) -> Scale:
    if (bounds := as_scale(scale)) is None:
        raise SettingError(f"A scale is the lowest and the highest rating, not {scale!r}.")
    return bounds
