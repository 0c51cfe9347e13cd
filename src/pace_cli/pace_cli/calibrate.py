"""`pace calibrate`: the rig as it was built, from a printed board and hand-guided poses."""

from dataclasses import dataclass
from pathlib import Path

from pace_bringup.operator.calibration.board import COLUMNS, SQUARE_M, write_board
from pace_bringup.processes import require_ros
from pace_core.errors import PaceError


@dataclass(frozen=True)
class Arguments:
    board: Path | None = None
    """Write the board to this .pdf, .svg or .png file for printing, and do nothing else."""
    square_mm: float | None = None
    """The side of a square as it came out of the printer: a tenth of the bar under the board."""
    site: Path | None = None
    """The site file, which takes the results. The default is ~/.config/pace/site.yaml."""


def run(arguments: Arguments) -> dict[str, object]:
    measure = f"measure its bar, and run `pace calibrate --square-mm` with that length / {COLUMNS}"
    if arguments.board:
        write_board(arguments.board.expanduser())
        return {"board": str(arguments.board), "next": f"print it at 100%, glue it to something flat, {measure}"}
    if arguments.square_mm is None:
        raise PaceError(
            f"printers scale, so the board's size is needed: print `pace calibrate --board FILE.pdf`, {measure}"
        )
    if not 0.5 <= arguments.square_mm / 1000 / SQUARE_M <= 2:
        raise PaceError(
            f"--square-mm is one square in millimetres, near {SQUARE_M * 1000:g}, not {arguments.square_mm:g}"
        )
    require_ros()
    from pace_bringup.operator.calibration.procedure import calibrate
    from pace_bringup.operator.console import console

    with console(arguments.site) as node:
        return calibrate(node, arguments.square_mm / 1000)
