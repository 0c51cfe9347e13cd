"""The poses of an unfinished calibration, in a file beside the site's, so that no failure loses them."""

from pathlib import Path
from typing import Literal

from pace_bringup.operator.calibration.poses import Capture
from pace_core.description import Description
from pace_core.errors import PaceError
from pace_core.files import write_text
from pace_core.site import Site


class _Stored(Description):
    format_version: Literal[1] = 1
    serials: tuple[str | None, ...]
    captures: tuple[Capture, ...]


class PoseStore:
    def __init__(self, site_file: Path, site: Site) -> None:
        self.path = site_file.with_suffix(".poses.json")
        self._serials = tuple(camera.serial for camera in site.cameras.both)

    def read(self) -> list[Capture]:
        """Sightings follow their camera's serial, so poses that showed a swap serve once it is mended."""
        if not self.path.exists():
            return []
        try:
            stored = _Stored.read(self.path)
        except PaceError as error:
            raise PaceError(f"{error}; remove it to start anew") from error
        if stored.serials == self._serials:
            return list(stored.captures)
        if stored.serials != self._serials[::-1]:
            raise PaceError(f"{self.path} holds poses of other cameras than the site's: remove it to start anew")
        return [
            each.model_copy(update={"lenses": each.lenses[::-1], "sightings": each.sightings[::-1]})
            for each in stored.captures
        ]

    def write(self, captures: list[Capture]) -> None:
        try:
            write_text(self.path, _Stored(serials=self._serials, captures=tuple(captures)).model_dump_json())
        except OSError as error:
            raise PaceError(f"cannot keep the poses in {self.path}: {error.strerror}") from error

    def put_aside(self) -> None:
        """The next calibration starts with none, since the board will have moved."""
        self.path.replace(self.path.with_suffix(".last.json"))
