"""The real drivers as node descriptions. docs/drivers.md names the sources that each setting agrees with."""

import re
from functools import partial
from pathlib import Path

from pace_bringup.installed import require_packages
from pace_bringup.nodes import NodeDescription
from pace_bringup.urdf import franka_urdf
from pace_core.errors import PaceError
from pace_core.rig import CAMERA_NAMES
from pace_core.site import ForceSensor, Site, SiteCamera
from pace_ros import topics

CONTROLLERS = Path(__file__).with_name("controllers.yaml")
CONTROL_LOOP = "ros2_control_node"
CAMERA_RATE_HZ = 30
CAMERA_DEADLINE_S = 30.0
FORCE_RATE_LIMIT_HZ = 1000.0  # A Net Box sends up to 7 kHz, which would flood the nodes' queues.
ARM_PACKAGES = (
    "controller_manager",
    "crisp_controllers",
    "franka_bringup",
    "franka_description",
    "franka_example_controllers",
    "franka_gripper",
    "franka_hardware",
    "franka_robot_state_broadcaster",
    "joint_state_broadcaster",
    "robot_state_publisher",
    "xacro",
)
_TOPIC_NAME = re.compile(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)

_driver = partial(NodeDescription, third_party=True)


def driver_nodes(site: Site, *, arm: bool, sensors: bool) -> list[NodeDescription]:
    """In the order in which to stop them. Raises PaceError if a setting or a package is missing."""
    needed: dict[str, str | None] = {"robot.address": site.robot.address} if arm else {}
    if sensors:
        cameras = dict(zip(CAMERA_NAMES, site.cameras.both, strict=True))
        needed |= {f"cameras.{name}.serial": camera.serial for name, camera in cameras.items()}
        needed |= {} if site.force_sensor.driver else {"force_sensor.address": site.force_sensor.address}
    if blank := [key for key, value in needed.items() if not value]:
        raise PaceError(
            f"the drivers have no default addresses or serials: fill in {', '.join(blank)} in the site file"
        )
    sensing = [_force_sensor(site.force_sensor), *map(_camera, CAMERA_NAMES, site.cameras.both)] if sensors else []
    require_packages(
        dict.fromkeys([*ARM_PACKAGES * arm, *(node.package for node in sensing)]),
        "source ROS 2 Jazzy and the drivers' workspace (docs/drivers.md), or pass drivers:=false",
    )
    return [*(_arm(site) if arm else []), *sensing]


def _arm(site: Site) -> list[NodeDescription]:
    address = str(site.robot.address)
    # The guiding controller would log ten lines a second. The manager has no name, which its controllers would share.
    quiet = ("--log-level", f"{topics.GUIDING_CONTROLLER}:=warn")
    gripper = {"robot_ip": address, "joint_names": ["fr3_finger_joint1", "fr3_finger_joint2"], "state_publish_rate": 15}
    return [
        _driver(
            "controller_manager", CONTROL_LOOP, {}, arguments=("--ros-args", "--params-file", str(CONTROLLERS), *quiet)
        ),
        _driver("franka_gripper", "franka_gripper_node", gripper, name="franka_gripper"),
        state_publisher(franka_urdf(site.tool, address)),
    ]


def state_publisher(urdf: str) -> NodeDescription:
    """It reads the arm's own joint states, since a joint_state_publisher would hide their silence."""
    remappings = {"joint_states": topics.JOINT_STATES}
    return _driver("robot_state_publisher", "robot_state_publisher", {"robot_description": urdf}, remappings=remappings)


def _camera(name: str, camera: SiteCamera) -> NodeDescription:
    parameters: dict[str, object] = {
        "camera_name": name,
        "serial_no": f"_{camera.serial}",
        # Another model keeps its colour settings under other names, and would ignore these.
        "device_type": "d405",
        "initial_reset": True,
        "wait_for_device_timeout": CAMERA_DEADLINE_S,
        "enable_color": True,
        "enable_depth": False,
        "enable_infra1": False,
        "enable_infra2": False,
        "publish_tf": False,
        "color_qos": "DEFAULT",  # Reliable.
        "depth_module.color_profile": f"{camera.intrinsics.width}x{camera.intrinsics.height}x{CAMERA_RATE_HZ}",
        "depth_module.color_format": "RGB8",
        "depth_module.enable_auto_exposure": False,
        "depth_module.exposure": camera.exposure_us,
        "depth_module.gain": camera.gain,
        "depth_module.global_time_enabled": True,  # Stamps on this machine's clock.
    }
    # The name of a D405's colour topic up to realsense2_camera 4.57.3.
    remappings = {f"/camera/{name}/color/image_rect_raw": topics.image(name)}
    return _driver(
        "realsense2_camera", "realsense2_camera_node", parameters, name=name, namespace="/camera", remappings=remappings
    )


def _force_sensor(sensor: ForceSensor) -> NodeDescription:
    if other := sensor.driver:
        if not _TOPIC_NAME.fullmatch(other.topic):
            raise PaceError(
                f"force_sensor.driver.topic in the site file must be a ROS topic's name, not '{other.topic}'"
            )
        return _driver(
            other.package, other.executable, {}, arguments=other.arguments, remappings={other.topic: topics.WRENCH}
        )
    parameters: dict[str, object] = {
        "sensor_ip": sensor.address,
        "use_sensor_calibration": True,
        "publish_rate": FORCE_RATE_LIMIT_HZ,
        "wrench_topic": topics.WRENCH,
        "bias_service": topics.WRENCH_BIAS,
        "frame_id": topics.WRENCH_FRAME,
    }
    return _driver("netft_driver", "netft_node", parameters)
