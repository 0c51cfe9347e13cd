"""The one exception type that the `pace` command reports without a traceback."""


class PaceError(Exception):
    """A problem that the user can mend. The message is one line naming the cause and the mend."""
