"""Pictures of how neighbours divide up data of two columns.

Each function takes `X` as an array or a data frame, draws on `ax` if one is given, and returns the Matplotlib
figure. Distance is Euclidean in the columns' own units, or with `scale=True` in standard deviations.
"""

from nearkin.plots.partitions import tree_cells, voronoi
from nearkin.plots.votes import decision_regions, neighbourhood

__all__ = ["decision_regions", "neighbourhood", "tree_cells", "voronoi"]
