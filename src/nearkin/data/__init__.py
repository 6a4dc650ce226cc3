"""Ids, the log, pairs, the catalog, and what is derived from them."""

from importlib import import_module
from typing import Any

from nearkin.data.catalog import Catalog
from nearkin.data.dataset import Data, Kind, Scale
from nearkin.data.ids import Id, Ids, id_text
from nearkin.data.items import Items
from nearkin.data.log import Log
from nearkin.data.report import Report

__all__ = ["Catalog", "Data", "Id", "Ids", "Items", "Kind", "Log", "Report", "Scale", "id_text"]


def __getattr__(name: str) -> Any:
    """`nearkin.data.read_catalog` is a public name, and the readers import this package."""
    if name != "read_catalog":
        raise AttributeError(f"module 'nearkin.data' has no attribute {name!r}")
    return import_module("nearkin.io.reading").read_catalog
