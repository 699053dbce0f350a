"""Why an agent's request is turned down. Whichever it is, nothing has changed."""

import math


class Denied(Exception):
    """Its message is for the agent's author."""


class BadKey(Denied):
    pass


class Invalid(Denied):
    pass


class Missing(Denied):
    """Also for what exists but is not this key's to know of."""


class Forbidden(Denied):
    pass


class NeedsReset(Denied):
    pass


class Later(Denied):
    def __init__(self, message: str, seconds: float) -> None:
        self.seconds = max(1, math.ceil(seconds))
        super().__init__(f"{message} Try again in {self.seconds} s.")


class TooFast(Later):
    pass


class Unavailable(Later):
    """The fault is ours."""
