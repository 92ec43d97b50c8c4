"""From a table to a scored predictor.

`fitting` takes it through `problem/`, `splitting/`, `choosing/`, `scoring/` and `checks/`. `evaluating`
scores a predictor on a table. Both give the plain data of `results`.
"""
