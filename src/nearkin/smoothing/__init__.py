"""Curves and densities: local and binned polynomial fits, and kernel and neighbour densities."""
