import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

from nearkin import InputError, plots
from nearkin.plots.scatter import tints
from tests.report.looking import drawn_texts, layout_faults


@pytest.fixture
def rows(rng):
    """Columns of very different spread, far from the origin."""
    return rng.random((60, 2)) * [1, 40] + [1e6, -300], rng.integers(0, 3, 60)


def by_distance(X, places, scale):
    gaps = (places[:, None] - X) / (X.std(axis=0) if scale else 1)
    return np.argsort((gaps**2).sum(axis=2), axis=1)


@pytest.mark.parametrize("scale", [False, True])
def test_each_voronoi_cell_holds_the_places_nearest_to_its_row(rows, rng, scale):
    X, y = rows
    axes = plots.voronoi(X, y, scale=scale).axes[0]
    cells = axes.collections[0]
    places = np.column_stack([rng.uniform(*axes.get_xlim(), 500), rng.uniform(*axes.get_ylim(), 500)])
    nearest = by_distance(X, places, scale)[:, 0]
    for cell, colour in zip(cells.get_paths(), cells.get_facecolor(), strict=True):
        [row] = np.flatnonzero(cell.contains_points(X))
        assert (cell.contains_points(places) == (nearest == row)).all()
        assert colour == pytest.approx(tints(y[row]))


def test_the_boundary_runs_only_between_classes():
    boundary = plots.voronoi([[0, 0], [2, 0], [6, 0]], ["a", "a", "b"]).axes[0].collections[1]
    [segment] = boundary.get_segments()
    assert segment[:, 0] == pytest.approx([4, 4])


def test_copies_of_a_row_vote_for_its_cell():
    cells = plots.voronoi([[0, 0]] * 3 + [[1, 1]], [0, 1, 1, 0]).axes[0].collections[0]
    assert cells.get_facecolor() == pytest.approx(tints(np.array([1, 0])))


@pytest.mark.parametrize(("k", "scale"), [(1, False), (7, True)])
def test_regions_show_the_vote(rows, rng, k, scale):
    X, y = rows[0], rows[1] % 2
    [image] = plots.decision_regions(X, y, k, scale=scale).axes[0].images
    pixels, (left, right, bottom, top) = image.get_array(), image.get_extent()
    picked = rng.integers(0, len(pixels), (300, 2))
    places = [left, bottom] + (picked + 0.5) / len(pixels) * [right - left, top - bottom]
    votes = y[by_distance(X, places, scale)[:, :k]].mean(axis=1) > 0.5
    assert image.origin == "lower"
    assert np.allclose(pixels[picked[:, 1], picked[:, 0]], tints(votes.astype(int)))


@pytest.mark.parametrize("scale", [False, True])
def test_the_circle_reaches_the_kth_row(rows, scale):
    X, y = rows
    query = X.mean(axis=0)
    axes = plots.neighbourhood(X, y, query, 6, scale=scale).axes[0]
    nearest = X[by_distance(X, query[None], scale)[0, :6]]
    assert [line.get_xydata()[1].tolist() for line in axes.lines[:-1]] == nearest.tolist()
    [circle] = axes.patches
    assert np.hypot(*(2 * (nearest[-1] - query) / [circle.width, circle.height])) == pytest.approx(1)


def test_rows_that_tie_are_all_in_the_neighbourhood():
    axes = plots.neighbourhood([[1, 0], [-1, 0], [0, 1], [5, 5]], None, [0, 0], 2).axes[0]
    assert len(axes.lines[:-1]) == 3
    assert "3 rows with ties" in axes.get_title("left")


PICTURES = {
    "voronoi": plots.voronoi,
    "regions": lambda X, y, **options: plots.decision_regions(X, y, 1, **options),
    "neighbourhood": lambda X, y, **options: plots.neighbourhood(X, y, [0, 0], 1, **options),
    "tree": plots.tree_cells,
}
every_picture = pytest.mark.parametrize("picture", PICTURES.values(), ids=PICTURES)


@every_picture
@pytest.mark.filterwarnings("error", "ignore:y holds one class")
@pytest.mark.parametrize(
    "X", [[[3, 3]], [[3, 3], [3, 3]], [[0, 1], [1, 1], [2, 1]]], ids=["one", "copies", "line"]
)
def test_degenerate_rows_are_drawn_in_view(picture, X):
    figure = picture(X, np.arange(len(X)) % 2, scale=True)
    figure.draw_without_rendering()
    assert all(figure.axes[0].viewLim.fully_contains(*row) for row in X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_names_and_labels_appear_as_written(frame):
    X = frame({r"$\nope$": [0.0, 1.0], "<b>": [0, 2]})
    texts = drawn_texts(plots.voronoi(X, ["_first", "$5 to $9"]))
    assert {r"$\nope$", "<b>", "_first", "$5 to $9"} <= set(texts)


@every_picture
@pytest.mark.parametrize(("classes", "stretch"), [(2, 2.5), (30, 0.9)])
def test_no_text_overlaps_or_is_cut_off(picture, rng, classes, stretch):
    X = pl.DataFrame({"a long name, " * 9: stretch * rng.random(90), "UPPER_CASE_" * 9: rng.random(90)})
    assert (
        layout_faults(picture(X, [f"A class with a long name, number {i % classes}" for i in range(90)]))
        == []
    )


@every_picture
def test_the_users_axes_are_used_and_their_settings_kept(picture, rows):
    before, axes = dict(mpl.rcParams), Figure().subplots()
    assert picture(*rows, ax=axes) is axes.figure
    assert axes.collections
    assert dict(mpl.rcParams) == before


@every_picture
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2, 3]], [0], "two columns"),
        (np.empty((0, 2)), [], "X is empty"),
        ([[1, "a"]], [0], "real numbers"),
        ([[1, 2], [np.nan, 2]], [0, 1], "NaN at row 1"),
        ([[1, 2], [3, 4]], [0], "one label for each"),
        ([[1, 2], [3, 4]], [0, np.nan], "missing labels"),
        ([[1, 2], [3, 4]], ["a", None], "missing labels"),
        (np.ones((40, 2)), np.arange(40), "40 labels"),
    ],
)
def test_bad_data_is_refused(picture, X, y, message):
    with pytest.raises(InputError, match=message):
        picture(X, y)


def test_scaling_works_in_any_unit(rows):
    X, y = rows
    plain, huge = (plots.voronoi(X * unit, y, scale=True).axes[0].collections[1] for unit in (1, 2.0**600))
    np.testing.assert_allclose(huge.get_segments(), np.array(plain.get_segments()) * 2.0**600)


def test_bad_settings_are_refused(rows):
    with pytest.raises(InputError, match=r"61.*60"):
        plots.decision_regions(*rows, k=61)
    with pytest.raises(InputError, match=r"61.*60"):
        plots.neighbourhood(*rows, [0, 0], k=61)
    for query in ([0, 0, 0], [0, np.nan], "ab"):
        with pytest.raises(InputError, match="query"):
            plots.neighbourhood(*rows, query)
    with pytest.raises(InputError, match="need a label"):
        plots.decision_regions(rows[0], None)
    with pytest.raises(InputError, match="depth"):
        plots.tree_cells(*rows, depth=0)


@pytest.mark.parametrize(("split", "cut_axes"), [("widest", [1, 1, 1]), ("cycle", [0, 1, 1])])
def test_the_tree_cuts_each_cell_at_its_median(rows, split, cut_axes):
    X, _ = rows
    cuts = plots.tree_cells(X, depth=2, split=split).axes[0].collections[0].get_segments()
    assert [int(np.ptp(cut, axis=0).argmin()) for cut in cuts] == cut_axes
    first = X[:, cut_axes[0]].argsort()
    for cell, cut, axis in zip((X, X[first[:30]], X[first[30:]]), cuts, cut_axes, strict=True):
        below, above = np.sort(cell[:, axis])[len(cell) // 2 - 1 :][:2]
        assert below <= cut[0, axis] <= above
    assert cuts[1][1, 1 - cut_axes[1]] == (cuts[0][0, 0] if split == "cycle" else cuts[0][1, 0])
