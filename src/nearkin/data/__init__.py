"""Files and tables to interactions and ids."""

from nearkin.data.catalog import Catalog
from nearkin.data.dataset import Data, Kind, Scale
from nearkin.data.ids import Id, Ids, id_text
from nearkin.data.log import Log
from nearkin.data.reading import read, read_catalog, read_pairs
from nearkin.data.report import Report
from nearkin.data.times import seconds

__all__ = [
    "Catalog",
    "Data",
    "Id",
    "Ids",
    "Kind",
    "Log",
    "Report",
    "Scale",
    "id_text",
    "read",
    "read_catalog",
    "read_pairs",
    "seconds",
]
