"""Search and scoring on a Dask cluster."""

from nearkin.runtime.errors import InputError

try:
    import distributed  # noqa: F401
except ImportError as cause:
    raise InputError(
        f"A cluster needs Dask distributed ({cause}). Install nearkin with its 'cluster' extra."
    ) from cause

from nearkin.cluster.connection import connect
from nearkin.cluster.sharded_index import ShardedIndex

__all__ = ["ShardedIndex", "connect"]
