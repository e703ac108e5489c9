"""A message names the cause, and on its last line the mend."""


class Error(Exception):
    """A failure of the machine or of the run."""


class InputError(Error, ValueError):
    """A fault in the user's files or arguments."""


class DoesNotFit(Error):
    """The job needs more memory than it may have."""


class SnugnetWarning(UserWarning):
    """What the user should know, but that does not stop the job."""
