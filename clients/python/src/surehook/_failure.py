"""How a handler says what should become of its row. Any other exception retries it with backoff."""

from surehook._values import Duration, seconds


class Park(Exception):
    """Trying again cannot help, so the row waits for an operator."""


class Retry(Exception):
    """The row is tried again after a wait of your own. The attempt still counts."""

    def __init__(self, cause: str, *, after: Duration) -> None:
        super().__init__(cause)
        self.seconds = seconds("after", after, max_days=365) if after else 0.0
