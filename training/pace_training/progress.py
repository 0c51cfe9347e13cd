"""Progress bars with the time left."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(label: str, total: int, done: int = 0, items: Iterable[Any] | None = None) -> tqdm:
    """A bar on standard error, which redraws seldom when that is a file."""
    interval_s = 0.2 if sys.stderr.isatty() else 15
    return tqdm(items, label, total, initial=done, mininterval=interval_s, maxinterval=60, dynamic_ncols=True)
