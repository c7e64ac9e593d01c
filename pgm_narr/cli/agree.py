from pathlib import Path
from typing import Annotated

import typer

from pgm_narr.cli.support import choices
from pgm_narr.cli.support.common import FormatOption, OutputOption, emit_report, say


def agree(
    first: Annotated[Path, typer.Argument(help="One labelling: a file or a folder.", show_default=False)],
    second: Annotated[Path, typer.Argument(help="Another, of the same stories.", show_default=False)],
    scheme: choices.AnySchemeOption = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Compare two labellings, by people or models: span F1, kappa, and where they differ."""
    from pgm_narr import tagging

    files = [choices.input_files([path], None) for path in (first, second)]
    choices.check_files(output, format, *files[0], *files[1], choices.scheme_file(scheme))
    stories, _ = choices.read_any_scheme(files, scheme)
    agreement = tagging.agree(*stories)
    counts = agreement.summary()
    say(
        f"{counts['sentences']:,} sentences of {counts['stories']:,} stories are compared; "
        f"{first} has {counts['first']:,} labels in them, and {second} has {counts['second']:,}"
    )
    sections = {
        "Agreement": agreement.scores(),
        "By label": agreement.per_label(),
        "Disagreements": agreement.disagreements(),
    }
    emit_report({title: rows for title, rows in sections.items() if rows}, format, output)
