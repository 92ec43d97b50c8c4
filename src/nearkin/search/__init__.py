"""Exact neighbours of numeric rows.

`Index` checks the request and hands it to a store (`stores/`), which maps rows into its metric's space and
collapses copies into *sites*. A backend (`direct`, `scan/`, `tree/`, `gpu/`) then only nominates candidates,
by any means that provably loses none. `ranking` measures those in float64, sorts them by (distance, site)
and applies the tie rule, so no backend, thread count or CPU can change an answer.
"""
