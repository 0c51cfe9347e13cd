"""Taking poses while the operator guides the arm by hand."""

from collections.abc import Callable, Sequence

import numpy as np

from pace_bringup.operator.calibration.board import Sighting, find_board
from pace_bringup.operator.calibration.poses import Capture, Request, tool_frames
from pace_bringup.operator.console import Console
from pace_bringup.operator.floating import floating
from pace_bringup.operator.senses import Senses
from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_core.kinematics import frame_error, tool_frame
from pace_core.rig import CAMERA_NAMES, Intrinsics, Rig
from pace_ros.images import UnusableImage

_SETTLE_S, _STILL_S = 0.1, 0.3
_STILL_M, _STILL_RAD = 0.0005, np.radians(0.15)
_ALIKE_M, _ALIKE_RAD = 0.02, np.radians(8)
_DISTORTION_SIZES = {"plumb_bob": (4, 5), "rational_polynomial": (8,)}
_BRIEFING = """\
Fix the board flat on the table under the hand, and empty the gripper. Guide the arm by its grip above the force sensor,
and touch nothing below it. Directions are as seen from behind the robot's base, and rough poses will do."""


class Refused(Exception):
    """A pose that the operator should make again."""


def take_poses(
    console: Console,
    senses: Senses,
    plan: Sequence[Request],
    captures: list[Capture],
    lack: Callable[[], str],
    keep: Callable[[list[Capture]], None] = lambda _: None,
) -> None:
    """Add to `captures` until the operator is done and `lack` names nothing. `keep` is told of each change."""
    assert console.site is not None
    rig = console.site.rig
    _watch_all(senses)  # Before the arm floats for nothing.
    with floating(console, _BRIEFING):
        while True:
            if len(captures) < len(plan):
                request = f"Pose {len(captures) + 1} of {len(plan)}: {plan[len(captures)]}."
            else:
                request = f"Pose {len(captures) + 1}: {lack() or 'there are enough, but any new one helps'}."
            answer = console.ask(f"{request} Enter takes it; or (u)ndo, (d)one")
            if answer == "d":
                if not lack():
                    break
                console.say(f"Not yet: {lack()}.")
            elif answer == "u" and captures:
                captures.pop()
                keep(captures)
            elif not answer:
                try:
                    captures.append(_capture(senses, rig, captures))
                except Refused as reason:
                    console.say(f"Not taken: {reason}.")
                    continue
                keep(captures)
                console.say(_describe(captures[-1]))
                if len(captures) == len(plan) and not lack():
                    break
        console.ask("Bring the hand upright and clear of everything, and press Enter for it to hold")


def _watch_all(senses: Senses) -> None:
    senses.watch(_STILL_S)
    if silent := [tap.topic for tap in senses.taps if not tap.record.messages]:
        raise PaceError(f"nothing comes on {', '.join(silent)}: `pace doctor` says what to mend")


def _capture(senses: Senses, rig: Rig, earlier: Sequence[Capture]) -> Capture:
    senses.watch(_SETTLE_S)
    _watch_all(senses)
    angles_rad, wrenches = senses.angles_rad(), senses.wrenches()
    if not (np.isfinite(angles_rad).all() and np.isfinite(wrenches).all()):
        raise PaceError("a joint or the force is missing or not a number: `pace doctor` says what to mend")
    here = tool_frame(angles_rad.mean(axis=0)[None], rig)
    moves_m, turns_rad = _gaps(here, tool_frame(angles_rad, rig))
    if moves_m.max() > _STILL_M or turns_rad.max() > _STILL_RAD:
        raise Refused(f"the hand moved by {moves_m.max() * 1000:.1f} mm; keep it still for a second after Enter")
    if earlier:
        moves_m, turns_rad = _gaps(here, tool_frames(earlier, rig))
        if (alike := (moves_m < _ALIKE_M) & (turns_rad < _ALIKE_RAD)).any():
            raise Refused(f"it is too like pose {alike.argmax() + 1}; lean or turn the hand further")
    lenses, sightings = zip(*(_look(senses, side) for side in range(2)), strict=True)
    return Capture(
        joints_rad=tuple(angles_rad.mean(axis=0)),
        wrench=tuple(wrenches.mean(axis=0)),
        lenses=lenses,
        sightings=sightings,
    )


def _gaps(frame: tuple[Array, Array], others: tuple[Array, Array]) -> Array:
    """(2, N) distances (m) and angles (rad)."""
    return np.linalg.norm(frame_error(*frame, *others).reshape(-1, 2, 3), axis=-1).T


def _look(senses: Senses, side: int) -> tuple[Intrinsics, Sighting | None]:
    images, info = senses.images[side], senses.infos[side].newest
    try:
        frames = senses.frames(side)
    except UnusableImage as error:
        raise PaceError(f"cannot use {images.topic}: {error}; `pace doctor` says what to mend") from error
    distortion = np.array(info.d) if any(info.d) else np.zeros(5)
    is_known = len(distortion) in _DISTORTION_SIZES.get(info.distortion_model, ()) and np.isfinite(distortion).all()
    if distortion.any() and not is_known:
        raise PaceError(
            f"the distortion of {CAMERA_NAMES[side]} is no valid {' or '.join(_DISTORTION_SIZES)}: "
            "publish rectified images"
        )
    return frames.intrinsics, find_board(frames.pixels[0], frames.intrinsics, distortion)


def _describe(capture: Capture) -> str:
    seen = (f"{len(each.ids)} corners" if each else "no board" for each in capture.sightings)
    text = ", ".join(f"{name} sees {what}" for name, what in zip(CAMERA_NAMES, seen, strict=True))
    return f"Taken: {text}." + ("" if any(capture.sightings) else " Check the light, and move closer.")
