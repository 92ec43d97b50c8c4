"""The scan: a vectorised screen of all rows that could be near, for any number of columns.

`partitioning` cuts rows into compact cells. `sweep` takes a chunk of queries through their own cells first,
then through every cell whose box is within reach. A *screen* looks inside a cell and gives each promising row
a lower and an upper bound on its distance: `codes` in 16-bit integers for Euclidean distance, `panels` in
floats for the other norms. A row is dropped only when its lower bound is beyond k upper bounds, so the
ranking step sees every row of the answer.
"""
