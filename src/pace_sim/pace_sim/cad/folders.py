"""Output folders that appear whole, and never replace a user's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pace_core.errors import PaceError
from pace_core.files import atomic


@contextmanager
def new_output(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder`, which must be new or empty."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise PaceError(f"{folder} exists and is not an empty folder; name a new one")
        with atomic(folder.resolve()) as scratch:
            scratch.mkdir()
            yield scratch
    except OSError as error:
        raise PaceError(f"cannot write {folder}: {error.strerror}; name another place") from error
