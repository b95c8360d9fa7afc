"""The one exception that lstmix raises on purpose."""


class LstmixError(ValueError):
    """A problem that the user can put right. The message gives the cause and the next step."""
