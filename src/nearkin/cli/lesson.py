"""nearkin lesson"""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from nearkin import lessons
from nearkin.cli.parameters import Seed
from nearkin.cli.terminal import say, show
from nearkin.runtime.errors import InputError
from nearkin.storage.atomic import whole_file
from nearkin.tables.output import check_outputs

_WIDTH = 80
_PAGES, _FIGURES = (".html", ".htm"), (".png", ".svg", ".pdf")


def lesson(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help=f"{', '.join(lessons.TITLES)} or all.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="OUT", help="An .html page, or one lesson's .png, .svg or .pdf figure."
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Run a seeded experiment that shows how nearest neighbours behave.

    With no NAME, list the lessons, or with -o lessons.html put them all on one page.
    """
    if name is None and output is None:
        show("\n".join(f"{each:18}{title}" for each, title in lessons.TITLES.items()))
        say("\nRun one with 'nearkin lesson NAME', or all with 'nearkin lesson -o lessons.html'.")
        return
    names = list(lessons.TITLES) if name is None or name == "all" else [name]
    allowed = _PAGES + _FIGURES if len(names) == 1 else _PAGES
    if output and output.suffix.lower() not in allowed:
        raise InputError(
            f"Cannot write {str(output)!r}. Use .html for a page, or for one lesson .png, .svg or .pdf."
        )
    check_outputs([output], [])

    done = {each: lessons.run(each, seed) for each in names}
    show(
        "\n\n".join(
            f"{lessons.TITLES[each]}\n{textwrap.fill(done[each].text, _WIDTH, break_on_hyphens=False)}"
            for each in names
        )
    )
    if output is None:
        say("\nAdd -o lesson.html to see the figure.")
        return
    if output.suffix.lower() in _PAGES:
        with whole_file(output) as file:
            file.write(lessons.page(done).encode())
    else:
        from nearkin.report.style import save_figure

        save_figure(done[names[0]].figure, output)
    say(f"\nWrote {output}.")
