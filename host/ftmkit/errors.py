class UserError(Exception):
    """A mistake that the user can put right. The message names the cause and the remedy.

    Several mistakes at once are an argument each.
    """

    def __str__(self) -> str:
        return " ".join(self.args)


class NoSessions(UserError):
    """A file holds nothing to read. In a folder, that is no reason to stop."""
