"""Rows for the gpu backend. Tensors under plain Euclidean distance stay on the card from start to end."""

from typing import Any

import torch
from torch import Tensor

from nearkin.runtime.errors import InputError
from nearkin.search.backend import Found, Wanted
from nearkin.search.copies import no_copies
from nearkin.search.gpu.card import Card, device_for, free_bytes
from nearkin.search.metrics import Metric
from nearkin.search.norms import EUCLIDEAN, Euclidean
from nearkin.search.rows import check_shape, dense_rows, on_host
from nearkin.search.stores.dense import DenseStore

_BYTES_TO_CHECK = 64  # for each value of a tensor, ample room to copy, check and hash it on the card


def _is_real_tensor(rows: Any) -> bool:
    return isinstance(rows, Tensor) and not rows.is_complex()


def _finite_rows(rows: Tensor, name: str, columns: int | None, device: torch.device) -> Tensor:
    """As `dense_rows`, on the card."""
    check_shape(tuple(rows.shape), name, columns)
    if not rows.isfinite().all():
        dense_rows(rows, name, columns)  # raises, naming the value
    layout = torch.contiguous_format
    return rows.detach().to(device, torch.float64, copy=columns is None, memory_format=layout).contiguous()


def _surely_distinct(points: Tensor) -> bool:
    """Whether the rows' hashes all differ. Equal rows have equal hashes, since integer sums are exact."""
    mixer = torch.Generator(points.device).manual_seed(0)
    factors = torch.randint(1 << 62, points.shape[1:], generator=mixer, device=points.device)
    bits = points.view(torch.int64)
    hashes = (bits >> 32).bitwise_xor_(bits).mul_(factors | 1).sum(dim=1)
    return len(hashes.unique()) == len(points)


def _kept(X: Any, device: torch.device) -> Tensor | None:
    """A copy of X on the card, if X is a tensor that has room there and no repeated row."""
    if not _is_real_tensor(X) or X.numel() * _BYTES_TO_CHECK > free_bytes(device):
        return None
    points = _finite_rows(X, "X", None, device)
    return points if _surely_distinct(points) else None


class GpuStore(DenseStore):
    points: Any  # an array, or a tensor

    def __init__(self, X: Any, metric: str, parameters: dict[str, Any], n_jobs: int | None) -> None:
        device = device_for(X)
        if metric in ("euclidean", "l2") and not parameters and (points := _kept(X, device)) is not None:
            self._metric, self.points, self.copies = Metric(EUCLIDEAN), points, no_copies(len(points))
            self.shape, self._split = (points.shape[0], points.shape[1]), "widest"
        else:
            super().__init__(X, metric, parameters, "auto", "widest", n_jobs)
        if not isinstance(self._metric.norm, Euclidean):
            raise InputError(
                f"The gpu backend cannot search with the metric {metric!r}, which does not reduce to "
                "Euclidean distance. Use backend='auto'."
            )
        self._card: Card | None = Card(self.points, device)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "points": on_host(self.points), "_card": None}

    def take(self, Q: Any) -> Any:
        if _is_real_tensor(Q) and self._metric.mapped is None:
            return _finite_rows(Q, "Q", self.shape[1], Q.device)
        return super().take(Q)

    def search(self, queries: Any, wanted: Wanted, n_jobs: int | None) -> Found:
        if self._card is None:
            self._card = Card(self.points, device_for(None))
        return self._card.search(queries, wanted._replace(form=int(self._metric.form)), n_jobs)
