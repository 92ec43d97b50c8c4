"""Pictures of how neighbours divide up data of two columns. `voronoi` describes the shared parameters."""

from nearkin.plots.partitions import tree_cells, voronoi
from nearkin.plots.votes import decision_regions, neighbourhood

__all__ = ["decision_regions", "neighbourhood", "tree_cells", "voronoi"]
