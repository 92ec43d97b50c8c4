import numpy as np
from scipy.spatial.distance import cdist

from nearkin.model.stored_rows import StoredRows
from nearkin.space.fitters import fit_metric
from nearkin.space.training_rows import TrainingRows
from nearkin.tables.reading import read_table
from tests.model.building import INPUTS, customers


def test_rows_are_searched_and_doubted_without_a_target():
    table = read_table(customers(80))
    inputs = tuple(table.infer_all(INPUTS))
    values = table.matrix(inputs)
    stored = StoredRows(
        inputs, fit_metric(TrainingRows(values, inputs), "standard").space, values, table.rows
    )
    new = read_table(customers(5, seed=1).with_columns(job=np.array(["cook"] * 4 + ["diver"]))).matrix(inputs)
    distances, rows = stored.index.nearest(stored.coordinates(new), 3)
    assert (rows == cdist(stored.coordinates(new), stored.coordinates(values)).argsort()[:, :3]).all()
    assert stored.notes(new, distances[:, 0], None, np.zeros(5, bool)).to_list() == [None] * 4 + [
        "unseen category: job"
    ]
