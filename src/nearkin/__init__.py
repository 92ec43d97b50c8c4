"""Prediction from the nearest past cases."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from nearkin.api.entry import fit as fit
    from nearkin.api.model import Model as Model
    from nearkin.api.model import load as load
    from nearkin.estimators.classifiers import KNeighborsClassifier as KNeighborsClassifier
    from nearkin.estimators.classifiers import RadiusNeighborsClassifier as RadiusNeighborsClassifier
    from nearkin.estimators.densities import KernelDensity as KernelDensity
    from nearkin.estimators.densities import KNeighborsDensity as KNeighborsDensity
    from nearkin.estimators.editing import condense as condense
    from nearkin.estimators.editing import wilson_edit as wilson_edit
    from nearkin.estimators.leave_one_out import leave_one_out_scores as leave_one_out_scores
    from nearkin.estimators.regressors import KNeighborsRegressor as KNeighborsRegressor
    from nearkin.estimators.regressors import RadiusNeighborsRegressor as RadiusNeighborsRegressor
    from nearkin.estimators.smoothers import BinnedRegression as BinnedRegression
    from nearkin.estimators.smoothers import LocalRegression as LocalRegression
    from nearkin.estimators.tables import TableClassifier as TableClassifier
    from nearkin.estimators.tables import TableRegressor as TableRegressor
    from nearkin.estimators.transformers import LearnedMetric as LearnedMetric
    from nearkin.estimators.transformers import MutualInformationScaler as MutualInformationScaler
    from nearkin.estimators.transformers import TableEncoder as TableEncoder
    from nearkin.estimators.transformers import Whitener as Whitener
    from nearkin.estimators.unsupervised import KNeighborsTransformer as KNeighborsTransformer
    from nearkin.estimators.unsupervised import NearestNeighbors as NearestNeighbors
    from nearkin.runtime.errors import InputError as InputError
    from nearkin.search.index import Index as Index

__version__ = "0.1.0"

# Each name is imported on first use, so that importing the package is instant.
_HOMES = {
    "Index": "search.index",
    "InputError": "runtime.errors",
    "fit": "api.entry",
    "Model": "api.model",
    "load": "api.model",
    "KNeighborsClassifier": "estimators.classifiers",
    "RadiusNeighborsClassifier": "estimators.classifiers",
    "KNeighborsRegressor": "estimators.regressors",
    "RadiusNeighborsRegressor": "estimators.regressors",
    "NearestNeighbors": "estimators.unsupervised",
    "KNeighborsTransformer": "estimators.unsupervised",
    "leave_one_out_scores": "estimators.leave_one_out",
    "LocalRegression": "estimators.smoothers",
    "BinnedRegression": "estimators.smoothers",
    "KNeighborsDensity": "estimators.densities",
    "KernelDensity": "estimators.densities",
    "wilson_edit": "estimators.editing",
    "condense": "estimators.editing",
    "TableClassifier": "estimators.tables",
    "TableRegressor": "estimators.tables",
    "TableEncoder": "estimators.transformers",
    "MutualInformationScaler": "estimators.transformers",
    "Whitener": "estimators.transformers",
    "LearnedMetric": "estimators.transformers",
}
__all__ = list(_HOMES)

# Noted here, since `runtime/forking.py`, which acts on it, may be imported only after the fork.
_forked_from_polars = False
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_forked_from_polars="polars" in sys.modules))


def __getattr__(name: str) -> Any:
    if name in ("cluster", "lessons", "plots"):
        return import_module(f"nearkin.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"nearkin.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
