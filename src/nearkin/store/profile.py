"""What a store knows about itself."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from nearkin.data import Kind, Scale
from nearkin.errors import SettingError, unknown
from nearkin.files import PathLike
from nearkin.io.options import as_scale
from nearkin.models import Model, from_settings

Choice = Model | Mapping[str, Any] | PathLike

KINDS = ("ratings", "events")
HOW_TO_CHANGE_KIND = "For the other kind, make a new store: nearkin import DATA --store new.db"
_HOW_TO_CHANGE_SCALE = (
    "To change the scale: live.configure(scale=(LOW, HIGH)), "
    "or nearkin configure --store FILE --scale LOW HIGH"
)


@dataclass(frozen=True)
class Profile:
    kind: Kind
    scale: Scale | None
    settings: dict[str, Any] = field(default_factory=lambda: {"model": "auto"})
    timed: bool = False  # Whether a row has ever come with a time.
    # For "user" and "item", once there is one: whether the ids are given back as integers.
    integer: dict[str, bool] = field(default_factory=dict)
    erasing: bool = False  # Whether a forgotten id may still lie somewhere in the files.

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
    def from_json(cls, text: str) -> "Profile":
        saved = json.loads(text)
        return cls(**saved | {"scale": saved["scale"] and tuple(saved["scale"])})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def confirm(self, kind: Kind | None, scale: Scale | None) -> None:
        """Refuse a caller who takes the store for something else."""
        if kind not in (None, self.kind) or (scale is not None and self.scale is None):
            raise SettingError(f"This store holds {self.kind}. {HOW_TO_CHANGE_KIND}")
        if scale is not None and self.scale and checked_scale(scale) != self.scale:
            low, high = self.scale
            raise SettingError(f"This store's scale is {low:g} to {high:g}. {_HOW_TO_CHANGE_SCALE}")

    def having_seen(self, role: str, as_integers: bool, spell_integers: bool) -> "Profile":
        """The first ids decide their type, and integers last until an id cannot be one."""
        integer = self.integer.get(role, as_integers) and spell_integers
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
            f"{high:g}. {_HOW_TO_CHANGE_SCALE}"
        )


def settings_of(model: Choice) -> dict[str, Any]:
    """A model's settings, checked, as they come back from a store."""
    spec = (model if isinstance(model, Model) else from_settings(model)).spec()
    settings: dict[str, Any] = json.loads(json.dumps(spec))
    return settings


def checked_scale(scale: Any) -> Scale:
    if (bounds := as_scale(scale)) is None:
        raise SettingError(f"A scale is the lowest and the highest rating, not {scale!r}.")
    return bounds
