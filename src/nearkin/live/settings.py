"""A model's settings as a store keeps them."""

import json
from collections.abc import Mapping
from typing import Any

from nearkin.files import PathLike
from nearkin.models import Model, from_settings

Choice = Model | Mapping[str, Any] | PathLike


def settings_of(model: Choice) -> dict[str, Any]:
    """A model's settings, checked, as they come back from a store."""
    spec = (model if isinstance(model, Model) else from_settings(model)).spec()
    settings: dict[str, Any] = json.loads(json.dumps(spec))
    return settings
