"""The drivers' topics while the arm is at rest: who publishes them, when, and what."""

from collections.abc import Iterator

import numpy as np
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy

from pace_bringup.operator.doctor.checks import Check, attempted, judged
from pace_bringup.operator.senses import Record, Senses, Tap
from pace_core.bundle import Bundle
from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_core.guard import Fault
from pace_core.histories import NS_PER_S, History, JointHistory, WrenchHistory
from pace_core.observation import view_window
from pace_core.rig import CAMERA_NAMES
from pace_core.site import Site
from pace_ros import topics
from pace_ros.images import UnusableImage

FORCE, JOINTS = "force in free air", "joint angles"
_LEAST_IMAGE_HZ, _LEAST_SAMPLE_HZ = 20.0, 200.0
_SKEW_S = 0.05
_NOISE_N = 1.0
_GREY_LEVELS = (10, 245)


def input_checks(node: Node, senses: Senses, site: Site, bundle: Bundle) -> Iterator[Check]:
    """Of the stretch of time that `senses` last watched."""
    for tap in senses.taps:
        is_camera = tap not in (senses.wrench, senses.joints)
        least_hz = _LEAST_IMAGE_HZ if is_camera else _LEAST_SAMPLE_HZ
        oldest_s = bundle.limits.feature_age_s if is_camera else bundle.limits.sensor_age_s
        if problem := _source_problem(node, tap, needs_reliable=is_camera):
            yield Check(tap.topic, "failed", problem)
        else:
            # A busy machine delivers simulated time in bursts, and the gaps in those say nothing of a driver.
            yield timing_check(tap.topic, tap.record, least_hz, oldest_s, gaps_count=not senses.is_simulated)
    senders = _publishers(node, topics.TARGET_POSE)
    problem = f"{' and '.join(senders)} both publish it, so the controller obeys neither: stop one"
    yield judged(topics.TARGET_POSE, problem if len(senders) > 1 else "", f"published by {''.join(senders) or 'none'}")
    contents = {
        JOINTS: ([senses.joints], lambda: joints_content(senses.joints.record, senses.angles_rad())),
        FORCE: ([senses.wrench], lambda: force_content(senses.wrench.record, senses.wrenches(), site)),
        image_name(0): ([senses.images[0], senses.infos[0]], lambda: _image_content(senses, 0, site, bundle)),
        image_name(1): ([senses.images[1], senses.infos[1]], lambda: _image_content(senses, 1, site, bundle)),
    }
    for name, (taps, describe) in contents.items():
        silent = [tap.topic for tap in taps if not tap.record.messages]
        yield Check(name, "not run", f"mend {silent[0]} first") if silent else attempted(name, describe)


def image_name(side: int) -> str:
    return f"{CAMERA_NAMES[side]} image"


def _publishers(node: Node, topic: str) -> list[str]:
    return sorted(each.node_name for each in node.get_publishers_info_by_topic(topic))


def _source_problem(node: Node, tap: Tap, *, needs_reliable: bool) -> str:
    sources = node.get_publishers_info_by_topic(tap.topic)
    if not sources:
        return "it is silent, and has no publisher: start its driver, or remap the driver's topic to this name"
    if len(sources) > 1:
        return f"{' and '.join(_publishers(node, tap.topic))} both publish it: stop the one that does not belong"
    if needs_reliable and sources[0].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
        return "its QoS is best effort, which the encoder cannot receive: make it reliable (color_qos:=DEFAULT)"
    if tap.record.messages:
        return ""
    is_arm = tap.topic == topics.JOINT_STATES
    mend = (
        "after a reflex or a user stop, run `pace robot recover`" if is_arm else "check its cable and its driver's log"
    )
    return f"it is silent, though {sources[0].node_name} is there to publish it: {mend}"


def timing_check(name: str, record: Record, least_hz: float, oldest_s: float, *, gaps_count: bool = True) -> Check:
    """Of a topic that is not silent. The age is what nine looks in ten found or bettered."""
    gaps_s = np.diff(record.times_ns) / NS_PER_S
    rate_hz = 1 / gaps_s.mean() if gaps_s.sum() > 0 else 0.0
    age_s, skew_s = np.percentile(record.ages_s, 90), np.median(record.skews_s)
    relief = "give the device a port of its own, and this machine less other work"
    problem = ""
    if abs(skew_s) > _SKEW_S:
        problem = f"it is stamped {skew_s:+.2f} s from this clock, which hides its delay: use one clock, or run chrony"
    elif rate_hz < least_hz:
        problem = f"it comes at {rate_hz:.0f} Hz, and {least_hz:.0f} are needed: raise the driver's rate, {relief}"
    elif age_s > oldest_s:
        problem = (
            f"it is {age_s * 1000:.0f} ms old, and the guard allows {oldest_s * 1000:.0f}: check the clocks, {relief}"
        )
    elif gaps_count and gaps_s.max() > oldest_s:
        problem = f"it paused for {gaps_s.max() * 1000:.0f} ms, and the guard allows {oldest_s * 1000:.0f}: {relief}"
    return judged(name, problem, f"{rate_hz:.0f} Hz, {age_s * 1000:.0f} ms old, skew {skew_s * 1000:.0f} ms")


def joints_content(record: Record, angles_rad: Array) -> str:
    if np.isnan(angles_rad).any():
        raise PaceError("some of fr3_joint1 to fr3_joint7 are missing or NaN: launch the arm as fr3, with no prefix")
    _require_sound(JointHistory(), record, angles_rad)
    return "all seven, live and within their limits"


def force_content(record: Record, wrenches: Array, site: Site) -> str:
    """The reading holds the sensor's own offset, so its size can be judged only against the rating."""
    if not np.isfinite(wrenches).all():
        raise PaceError(Fault.NOT_FINITE.advice)
    sensor = site.force_sensor
    force_n, torque_nm = np.abs(wrenches.mean(axis=0)).reshape(2, 3).max(axis=1)
    if force_n < sensor.rating_n and torque_nm > sensor.rating_nm:
        raise PaceError(
            f"the torque reads {torque_nm:.0f} on a sensor rated {sensor.rating_nm:g} Nm, so it is in N mm or another "
            "small unit: set the sensor's driver to Nm"
        )
    _require_sound(WrenchHistory(sensor), record, wrenches)
    if (noise_n := wrenches[:, :3].std(axis=0).max()) > _NOISE_N:
        raise PaceError(
            f"the force varies by {noise_n:.1f} N: let nothing touch or shake the hand, and earth the sensor"
        )
    return f"up to {force_n:.1f} N and {torque_nm:.2f} Nm with the offset, noise {noise_n:.2f} N"


def _require_sound(history: History, record: Record, rows: Array) -> None:
    """By the guard's own rules."""
    for time_ns, row in zip(record.times_ns[-len(rows) :], rows.tolist(), strict=True):
        history.add(time_ns, row)
    if (fault := history.fault(record.times_ns[-1])) != Fault.NONE:
        raise PaceError(fault.advice)


def _image_content(senses: Senses, side: int, site: Site, bundle: Bundle) -> str:
    try:
        frames = senses.frames(side)
    except UnusableImage as error:
        raise PaceError(f"{error}: restart the camera's driver, with its colour format set to RGB8") from error
    lens, expected = frames.intrinsics, site.cameras.both[side].intrinsics
    if (lens.width, lens.height) != (expected.width, expected.height):
        raise PaceError(
            f"it is {lens.width}x{lens.height}, and the site file says {expected.width}x{expected.height}: "
            "put the camera on a USB 3 port and check its profile, or run `pace calibrate`"
        )
    rows, columns, _ = view_window(bundle.task, bundle.rig.cameras[side], lens)
    if not _GREY_LEVELS[0] <= (level := frames.pixels[0, rows, columns].mean()) <= _GREY_LEVELS[1]:
        raise PaceError(
            f"its view has a mean level of {level:.0f} in 255: mend the light, or exposure_us in the site file"
        )
    return f"{senses.images[side].newest.encoding}, {lens.width}x{lens.height}, mean level {level:.0f}"
