"""One version of the model, with the writes that it does not hold yet laid over it."""

from dataclasses import dataclass, field
from typing import Any

from nearkin.data import Catalog, id_text
from nearkin.models import Model
from nearkin.store.mirror import Edit, Mirror


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`model` is masked by the users erased since its fit, and by the newest catalog."""

    model: Model
    version: int = 0
    mirror: Mirror | None = None
    # By user, their edits since the fit. The writer appends to these while others read.
    overlay: dict[str | None, list[Edit]] = field(default_factory=dict)

    @property
    def catalog(self) -> Catalog:
        return self.model.catalog

    def history(self, user: Any, given: Any = None) -> Any:
        """The `history=` to ask about a user with. None means that their fitted one is current."""
        if given is not None or user is None or not self.overlay or self.mirror is None:
            return given
        name = id_text(user)
        edits = self.overlay.get(name)
        return None if edits is None else self.mirror.history(name, edits.copy())
