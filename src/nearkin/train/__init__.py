"""From labelled rows to a predictor: the task, the inputs, the folds, the metric and the settings."""
