"""From answers for labelled rows to scores, a verdict and the data of the report."""
