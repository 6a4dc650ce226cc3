"""The batch calls on a Dask cluster, with the same answers as in one process."""

from nearkin.errors import MissingExtraError

try:
    import distributed as _dask  # noqa: F401
except ImportError as error:
    raise MissingExtraError("Running on Dask", "dask") from error

from nearkin.distributed.calls import batches, export, predict_many, recommend_many, similarities
from nearkin.distributed.cluster import connect

__all__ = ["batches", "connect", "export", "predict_many", "recommend_many", "similarities"]
