"""Robot descriptions: Franka's own for the controllers, and a sketch for rviz where Franka's may be absent."""

from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from pace_bringup.installed import share_folder
from pace_core import kinematics
from pace_core.errors import PaceError
from pace_core.rig import HAND_LENGTH_M, Mount, Rig
from pace_ros import topics

FLANGE_LINK = "fr3_link8"
_LIMB_RADIUS_M = 0.04
# Centre and size, in the tool frame.
_PALM_M = (0, 0, -0.074), (0.05, 0.2, 0.058)
_FINGERS_M = [((0, side * 0.016, -0.018), (0.018, 0.008, 0.054)) for side in (-1, 1)]
_CAMERA_M = (0, 0, -0.0115), (0.042, 0.042, 0.023)  # In its optical frame.


def franka_urdf(tool: Mount, address: str) -> str:
    """franka_ros2's FR3 at `address`, with the hand moved to put the tool frame at `tool` in the flange frame."""
    source = share_folder("franka_bringup") / "urdf" / "franka_arm.urdf.xacro"
    if not source.is_file():
        raise PaceError(f"{source} is missing: use franka_ros2 3.4.0 or later")
    hand = _origin(tool.position_m - HAND_LENGTH_M * tool.rotation[:, 2], Rotation.from_quat(tool.xyzw))
    mappings = {"robot_type": "fr3", "robot_ip": address, "hand": "true", "xyz_ee": hand["xyz"], "rpy_ee": hand["rpy"]}
    try:
        import xacro

        robot = fromstring(xacro.process_file(str(source), mappings=mappings).toxml())
    except Exception as error:  # xacro passes on whatever the files that it includes raise.
        raise PaceError(
            f"xacro cannot expand {source} ({error}): use the franka_description that franka_ros2 names"
        ) from error
    # crisp_controllers does not check its frame's name, and takes targets in the root's frame whatever they say.
    links = {link.get("name") for link in robot.findall("link")}
    roots = links - {child.get("link") for child in robot.findall("joint/child")}
    if roots != {topics.BASE_FRAME} or FLANGE_LINK not in links:
        raise PaceError(
            f"{source} does not lead from `{topics.BASE_FRAME}` to `{FLANGE_LINK}`: use an unchanged franka_description"
        )
    # The arm's joint states leave out the fingers, which rviz then could not place.
    for joint in robot.findall("joint[@type='prismatic']"):
        joint.set("type", "fixed")
        joint[:] = [part for part in joint if part.tag in ("parent", "child", "origin")]
    _mount(robot, FLANGE_LINK, topics.TOOL_FRAME, tool)
    return tostring(robot, encoding="unicode")


def sketch_urdf(rig: Rig) -> str:
    """The arm in cylinders and boxes, from PACE's own kinematics."""
    robot = Element("robot", name="fr3_sketch")
    SubElement(SubElement(robot, "material", name="grey"), "color", rgba="0.85 0.85 0.85 1")
    names = [topics.BASE_FRAME, *(f"fr3_link{number}" for number in range(1, 8))]
    link = SubElement(robot, "link", name=topics.BASE_FRAME)
    for index, (parent, child) in enumerate(pairwise(names)):
        position_m = kinematics.JOINT_ORIGINS_M[index]
        _limb(link, position_m)
        link = SubElement(robot, "link", name=child)
        origin = _origin(position_m, kinematics.JOINT_ROLLS[index])
        joint = _joint(robot, kinematics.JOINT_NAMES[index], "continuous", parent, child, origin)
        SubElement(joint, "axis", xyz="0 0 1")
    _limb(link, kinematics.FLANGE_M + rig.tool.position_m - HAND_LENGTH_M * rig.tool.rotation[:, 2])
    _mount(robot, names[-1], FLANGE_LINK, Mount.of(kinematics.FLANGE_M, Rotation.identity()))
    tool = _mount(robot, FLANGE_LINK, topics.TOOL_FRAME, rig.tool)
    for box in (_PALM_M, *_FINGERS_M):
        _box(tool, *box)
    for number, camera in enumerate(rig.cameras, 1):
        _box(_mount(robot, topics.TOOL_FRAME, f"pace_camera{number}", camera.mount), *_CAMERA_M)
    return tostring(robot, encoding="unicode")


def _mount(robot: Element, parent: str, child: str, mount: Mount) -> Element:
    """A new link, fixed to `parent`."""
    _joint(robot, f"{child}_joint", "fixed", parent, child, _origin(mount.position_m, Rotation.from_quat(mount.xyzw)))
    return SubElement(robot, "link", name=child)


def _joint(robot: Element, name: str, kind: str, parent: str, child: str, origin: dict[str, str]) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", origin)
    return joint


def _limb(link: Element, end_m: np.ndarray) -> None:
    _visual(link, _origin(np.zeros(3), Rotation.identity()), "sphere", radius=_text([_LIMB_RADIUS_M]))
    if length_m := np.linalg.norm(end_m):
        origin = _origin(end_m / 2, Rotation.align_vectors(end_m, [0, 0, 1])[0])
        _visual(link, origin, "cylinder", radius=_text([_LIMB_RADIUS_M]), length=_text([length_m]))


def _box(link: Element, centre_m: ArrayLike, size_m: ArrayLike) -> None:
    _visual(link, _origin(centre_m, Rotation.identity()), "box", size=_text(size_m))


def _visual(link: Element, origin: dict[str, str], shape: str, **sizes: str) -> None:
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", origin)
    SubElement(SubElement(visual, "geometry"), shape, sizes)
    SubElement(visual, "material", name="grey")


def _origin(position_m: ArrayLike, rotation: Rotation) -> dict[str, str]:
    return {"xyz": _text(position_m), "rpy": _text(rotation.as_euler("xyz", suppress_warnings=True))}


def _text(numbers: ArrayLike) -> str:
    return " ".join(f"{number:.9f}" for number in np.asarray(numbers))
