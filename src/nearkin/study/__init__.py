"""The holdout, scores and checks around `train`. `steps` studies a table, and `evaluating` scores a model."""
