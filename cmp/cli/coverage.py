"""The check that `cmp init` and `cmp bundle` make before they act on a survey."""

import click

from cmp.commands.audit.model import Survey
from cmp.errors import StewardError
from cmp.output.escape import one_line


def require_coverage(survey: Survey, allow_incomplete: bool) -> None:
    """A choice of owner is only as good as the list of shippers, so a gap stops it unless the user accepts that."""
    missed = "".join(f"\n  {one_line(gap.app)}: {one_line(gap.reason)}" for gap in survey.gaps)
    if missed and not allow_incomplete:
        raise StewardError(f"these apps could not be rendered. Fix them, or give --allow-incomplete:{missed}")
    if missed:
        click.echo(f"warning: going on without these apps:{missed}", err=True)
    if not any(survey.apps):
        raise StewardError(f"no app was found in {survey.root}. Name the entry point with --root")
