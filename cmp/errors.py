"""The one exception root. Its message is all that a user sees, so it names the file, the place and the fix."""

from collections.abc import Iterable


class StewardError(Exception):
    """The job could not be done. The command line prints the message and exits with status 2."""


class NotFetched(StewardError):
    """A repository, a chart or a file could not be downloaded. An audit prints the `fact`, and one cure for all."""

    def __init__(self, fact: str, cure: str = "") -> None:
        super().__init__(f"{fact}. {cure}" if cure else fact)
        self.fact = fact


def internal_error(error: Exception) -> str:
    """What a server says of a fault of ours: its type and its place. Its own text could quote a Secret."""
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"internal error ({type(error).__name__} in {place.name}, line {place.lineno}); please report it"


def suggestion(word: str, valid: Iterable[str]) -> str:
    """The end of a message about a mistyped `word`: the nearest valid one, or all of them when none is near."""
    import difflib

    names = sorted(valid)
    by_lower_case = {name.lower(): name for name in names}
    near = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f"did you mean '{by_lower_case[near[0]]}'?" if near else f"use one of: {', '.join(names)}"
