"""One version of the model, with the writes that it does not hold yet laid over it."""

from typing import Any, NamedTuple

from nearkin.data.ids import id_spelling
from nearkin.models import Model
from nearkin.store.contents import Contents
from nearkin.store.views import history_of


class Snapshot(NamedTuple):
    model: Model  # Masked by the users erased since its fit, and by the newest catalog.
    version: int = 0  # That of the fit.
    contents: Contents | None = None  # The newest.
    # The codes of the users whose rows have changed since the fit. Later snapshots add to it.
    touched: set[int] | frozenset[int] = frozenset()

    def about(self, user: Any) -> tuple[Any, list[tuple[Any, ...]] | None]:
        """The id that the model knows this user by, and their history if it is not the fitted."""
        contents = self.contents
        if user is None or contents is None or not (self.touched or contents.merges.pages):
            return user, None
        name = id_spelling(user)
        code = contents.person(name)
        if code >= 0 and contents.users[code] != name:
            user = contents.users[code]
        # A model takes no ratings of another scale, so after a change they wait for the refresh.
        laid_over = code in self.touched and contents.profile.scale == self.model.data.scale
        return user, history_of(contents, code) if code >= 0 and laid_over else None
