"""One neighbour model on coordinates: batching, ties, weights, shrinkage, planes and votes."""
