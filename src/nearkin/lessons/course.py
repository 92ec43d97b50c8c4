"""The list of lessons, and running them. Lesson NAME is the function `experiment` of the module NAME."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from nearkin.runtime.arguments import check_choice
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLES = {
    "scaling": "Rescaling an axis changes who is nearest",
    "consistency": "With more rows, k can grow while the neighbourhood shrinks",
    "smoothness": "A smooth probability is easier to learn than a choppy one",
    "training-error": "Training error always picks k = 1",
    "irrelevant-input": "One irrelevant input can pick the wrong neighbour",
    "dimensions": "In many dimensions nothing is near, and a tree stops helping",
    "label-noise": "More neighbours outvote wrong labels",
    "bias-variance": "Smoothing trades variance for bias",
}


class Lesson(NamedTuple):
    """What one experiment showed."""

    text: str
    figure: "Figure"
    results: dict[str, float]


def run(name: str, seed: int = 0) -> Lesson:
    """Run the experiment `name`, a key of `TITLES`, on the random numbers of `seed`.

    Returns
    -------
    Lesson
        Its `text`, its Matplotlib `figure`, and in `results` the numbers that the text quotes.
    """
    from numpy.random import default_rng

    check_choice("lesson", name, TITLES)
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    with stage(f"Running the lesson {name}"):
        module = import_module(f"nearkin.lessons.{name.replace('-', '_')}")
        lesson: Lesson = module.experiment(default_rng(seed))
    return lesson


def page(lessons: dict[str, Lesson]) -> str:
    """Lessons, by name, as one self-contained HTML page."""
    from nearkin.report.markup import render

    with stage("Drawing the figures"):
        return render("lessons.html", lessons=lessons, titles=[TITLES[name] for name in lessons])
