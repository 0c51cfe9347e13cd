"""Time as integer nanoseconds, which stay exact where float seconds since 1970 do not."""

from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from pace_core.histories import NS_PER_S


def to_ns(stamp: Time) -> int:
    return stamp.sec * NS_PER_S + stamp.nanosec


def to_stamp(time_ns: int) -> Time:
    seconds, nanoseconds = divmod(time_ns, NS_PER_S)
    return Time(sec=seconds, nanosec=nanoseconds)


def header(time_ns: int, frame: str = "") -> Header:
    return Header(stamp=to_stamp(time_ns), frame_id=frame)


def period_index(time_ns: int, rate_hz: int) -> int:
    """Which period of a grid that starts at time zero holds `time_ns`."""
    return time_ns * rate_hz // NS_PER_S


def period_start_ns(index: int, rate_hz: int) -> int:
    """The first nanosecond of a period: rounded up, so that `period_index` gives `index` back."""
    return -(-index * NS_PER_S // rate_hz)
