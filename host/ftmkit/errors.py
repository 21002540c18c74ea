"""How ftmkit reports a problem: an exception, or a warning on the logger `ftmkit`.

A message names an argument in backticks, as Python spells it: `same_site`. The command line shows
its option in that place.
"""

import logging

log = logging.getLogger("ftmkit")


class UserError(Exception):
    """A mistake that the user can put right. The message names the cause and the remedy.

    Several mistakes at once are an argument each.
    """

    def __str__(self) -> str:
        return " ".join(self.args)


class NoSessions(UserError):
    """A file holds nothing to read. In a folder, that is no reason to stop."""
