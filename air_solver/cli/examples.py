"""`air-solver examples`."""

import click

from air_solver import checks
from air_solver.cli import common
from air_solver.files.load import EXAMPLES, example, example_file


@click.command()
@click.argument("name", required=False)
@common.json_option
def examples(name: str | None, as_json: bool) -> None:
    """List the built-in problems, or print the file of the one called NAME, to start from."""
    if name is not None and not as_json:
        click.echo(example_file(name).read_bytes(), nl=False)
        return
    columns = ("name", "description", "format", "hypotheses", "actions", "outcomes")
    rows = [
        (key, EXAMPLES[key], example_file(key).suffix[1:], *example(key).in_context(0).shape)
        for key in (EXAMPLES if name is None else [checks.choice(name, "NAME", EXAMPLES)])
    ]
    if as_json:
        common.show_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        common.show_table(columns[:-1], (row[:-1] for row in rows), text_columns=3)
