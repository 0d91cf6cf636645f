"""Making a short process shorter."""

import atexit
import gc


def collect_less() -> None:
    """Spares a second or two that Python spends walking the libraries' objects, and at its exit."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
