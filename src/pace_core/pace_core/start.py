"""Whether the arm stands where a bundle has learnt to start, and if not, which way to move it."""

import numpy as np

from pace_core.bundle import Bundle
from pace_core.frames import POSITION, TILT, YAW, Array, pose_difference
from pace_core.kinematics import JOINT_NAMES, tool_pose

START_TILT_RAD = np.radians(3)
_MARGIN_RAD = 0.03  # The ranges come from a sample of episodes.
_WORTH_SAYING_M, _WORTH_SAYING_RAD = 0.02, 0.5


def start_problem(bundle: Bundle, q: Array) -> str:
    """In words, or an empty string. `q` is (1, 7) joint angles."""
    ranges, pose = bundle.manifest.joint_ranges, tool_pose(q, bundle.rig)
    lower, upper = np.array(ranges.lower_rad), np.array(ranges.upper_rad)
    turns = q[0].clip(lower, upper) - q[0]
    outside = [
        f"{JOINT_NAMES[joint]} is {q[0, joint]:.2f} rad and was trained from {lower[joint]:.2f} to {upper[joint]:.2f}"
        for joint in np.flatnonzero(np.abs(turns) > _MARGIN_RAD)
    ]
    if outside:
        middle = tool_pose((lower + upper)[None] / 2, bundle.rig)
        return f"{'; '.join(outside)}: {_directions(pose_difference(middle, pose)[0])}"
    if (tilt_rad := np.linalg.norm(pose[0, TILT])) > START_TILT_RAD:
        return (
            f"the tool leans by {np.degrees(tilt_rad):.0f} degrees: point it straight down, as `pace robot start` does"
        )
    return ""


def _directions(way: Array) -> str:
    """As seen from behind the robot's base."""
    words = (("forward", "back"), ("left", "right"), ("up", "down"))
    moves = [
        f"{abs(distance_m) * 1000:.0f} mm {pair[int(distance_m < 0)]}"
        for distance_m, pair in zip(way[POSITION], words, strict=True)
        if abs(distance_m) > _WORTH_SAYING_M
    ]
    if abs(way[YAW]) > _WORTH_SAYING_RAD:
        moves.append(f"{abs(np.degrees(way[YAW])):.0f} degrees {'anti' * int(way[YAW] > 0)}clockwise from above")
    return f"move the tool about {', '.join(moves)}" if moves else "swing the elbow until the joints are in range"
