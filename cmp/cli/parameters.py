"""`cmp parameters`: tells Argo CD's UI, or a person, which parameters the plugin takes."""

import click

from cmp.cli.options import examples, format_option, print_json
from cmp.clients.files import write_stdout
from cmp.source.parameters import PARAMETERS, announcement


@click.command("parameters", epilog=examples("cmp parameters --format text"))
@format_option("json", "text")
def command(output_format: str) -> int:
    """List the plugin's parameters. The JSON is the announcement that Argo CD asks for."""
    if output_format == "json":
        print_json(announcement())
        return 0
    width = max(len(parameter.name) for parameter in PARAMETERS)
    rows = zip(PARAMETERS, announcement(), strict=True)
    write_stdout("".join(f"{each.name:{width}}  {each.shape:7}  {entry['tooltip']}\n" for each, entry in rows))
    return 0
