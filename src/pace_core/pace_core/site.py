"""The site file: all that differs from one real cell to the next. `site.example.yaml` explains each key."""

import dataclasses
import shlex
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    model_validator,
)
from scipy.spatial.transform import Rotation

from pace_core.bundle import Bundle
from pace_core.description import Description, JointVector, Vector3
from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_core.guard import Limits
from pace_core.kinematics import ELBOW_JOINT, solve_joints
from pace_core.rig import CAMERA_NAMES, Camera, Intrinsics, Mount, Rig
from pace_core.task import Task
from pace_core.yaml_files import read_yaml

EXAMPLE = Path(__file__).with_name("site.example.yaml")
DEFAULT_PATH = Path("~/.config/pace/site.yaml")
GRAVITY_M_S2 = 9.81
MOUNT_TOLERANCE_M, MOUNT_TOLERANCE_DEG = 0.01, 2.0
"""How far a camera or the tool may be from where a bundle was trained with it."""
FIXTURE_TOLERANCE_M = (0.05, 0.05, 0.02)
ELBOW_TOLERANCE_RAD = 0.2
RATING_SHARE = 0.9
"""Of the sensor's rating that may be used: a saturated sensor hides the force."""
_TRAINING_FOCAL_LENGTH_PX = 220.0  # Finer images would be scaled down again, and only slow the rendering.
_USUAL = Rig()

Address = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\s*[A-Za-z0-9][A-Za-z0-9.-]*\s*$")]
Serial = Annotated[str, BeforeValidator(lambda text: str(text).strip().removeprefix("_")), Field(pattern=r"^\d{6,}$")]


class Load(Description):
    mass_kg: float = Field(ge=0, le=3)
    centre_m: Vector3


class Robot(Description):
    address: Address | None = None
    desk_end_effector: Load = Load(mass_kg=0.73, centre_m=(-0.01, 0, 0.03))
    """What Desk already compensates, in the flange frame."""


class ForceDriver(Description):
    package: str
    executable: str
    topic: str
    arguments: tuple[str, ...] = ()


class ForceSensor(Description):
    address: Address | None = None
    driver: ForceDriver | None = None
    """In place of netft_driver."""
    rating_n: float = Field(gt=0)
    rating_nm: float = Field(gt=0)
    mass_kg: NonNegativeFloat = Field(0.3, le=2)
    """With its adapter to the flange."""
    mount: Mount = _USUAL.force_sensor
    sign: Annotated[Literal[1, -1], BeforeValidator(int)] = 1


class SiteCamera(Description):
    serial: Serial | None = None
    exposure_us: int = Field(10000, gt=0, le=33000)
    """A longer one would slow the 30 Hz stream."""
    gain: PositiveInt = 64
    mount: Mount | None = None
    intrinsics: Intrinsics = Intrinsics(width=640, height=480, fx=440, fy=440, cx=319.5, cy=239.5)


class Cameras(Description):
    wrist_left: SiteCamera = SiteCamera()
    wrist_right: SiteCamera = SiteCamera()

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.wrist_left.serial and self.wrist_left.serial == self.wrist_right.serial:
            raise ValueError("both have the same serial")
        return self

    @property
    def both(self) -> tuple[SiteCamera, SiteCamera]:
        return self.wrist_left, self.wrist_right


class Network(Description):
    """Two machines: the arm's drivers run on one, and the rest on the other."""

    main_pc: IPv4Address
    robot_pc: IPv4Address


class Site(Description):
    format_version: Annotated[Literal[1], BeforeValidator(int)] = 1
    robot: Robot = Robot()
    force_sensor: ForceSensor
    cameras: Cameras = Cameras()
    tool: Mount = _USUAL.tool
    payload: Load
    """All that hangs on the force sensor, hand included, in the tool frame."""
    fixture_m: Vector3 = _USUAL.fixture_m
    posture_rad: JointVector = _USUAL.posture_rad
    cpus: tuple[NonNegativeInt, ...] = ()
    network: Network | None = None
    residuals: dict[str, float] = Field(default_factory=dict)
    """Of the last calibration."""

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        try:
            solve_joints(np.r_[self.fixture_m, 0, 0, 0][None] + (0, 0, 0.08, 0, 0, 0), np.zeros(1), self.rig)
        except ValueError:
            raise ValueError("the arm cannot reach fixture_m from posture_rad; they are in m and rad") from None
        return self

    @property
    def rig(self) -> Rig:
        """The cell as a simulator builds it."""
        left, right = (
            Camera(
                mount=camera.mount or usual.mount,
                intrinsics=camera.intrinsics.scaled(min(_TRAINING_FOCAL_LENGTH_PX / camera.intrinsics.fx, 1)),
            )
            for camera, usual in zip(self.cameras.both, _USUAL.cameras, strict=True)
        )
        return Rig(
            tool=self.tool,
            force_sensor=self.force_sensor.mount,
            cameras=(left, right),
            fixture_m=self.fixture_m,
            posture_rad=self.posture_rad,
        )

    @property
    def extra_load(self) -> Load:
        """What the arm carries beyond the end effector that is set in Desk, in the flange frame."""
        sensor, desk = self.force_sensor, self.robot.desk_end_effector
        masses = np.array([self.payload.mass_kg, sensor.mass_kg, -desk.mass_kg])
        centres = [self._in_flange(self.payload.centre_m), self._in_flange(sensor.mount.position_m) / 2, desk.centre_m]
        if masses.sum() <= 0:
            raise PaceError(
                "payload.mass_kg must include the hand: with the sensor it is less than Desk's end effector"
            )
        return Load(mass_kg=masses.sum(), centre_m=tuple(masses @ np.array(centres) / masses.sum()))

    def lower(self, limits: Limits) -> Limits:
        """`limits`, within what the sensor can measure beside the payload's weight."""
        spare_n = RATING_SHARE * self.force_sensor.rating_n - GRAVITY_M_S2 * self.payload.mass_kg
        if spare_n <= 0:
            raise PaceError("the payload's weight alone uses up force_sensor.rating_n; check both in the site file")
        return limits.lowered(spare_n, RATING_SHARE * self.force_sensor.rating_nm)

    def departures(self, trained: Rig) -> list[str]:
        """Each way in which this cell lies outside what a bundle trained on the rig `trained` covers."""
        rig, found = self.rig, []
        mounts = {"the tool": (rig.tool, trained.tool)}
        for name, ours, theirs in zip(CAMERA_NAMES, rig.cameras, trained.cameras, strict=True):
            mounts[f"the camera {name}"] = ours.mount, theirs.mount
        for name, (here, there) in mounts.items():
            shift_m = np.linalg.norm(np.subtract(here.position_m, there.position_m))
            turn_deg = np.degrees(Rotation.from_matrix(here.rotation @ there.rotation.T).magnitude())
            if shift_m > MOUNT_TOLERANCE_M or turn_deg > MOUNT_TOLERANCE_DEG:
                found.append(f"{name} is {shift_m * 1000:.0f} mm and {turn_deg:.1f} degrees away")
        away_m = np.subtract(rig.fixture_m, trained.fixture_m)
        if (np.abs(away_m) > FIXTURE_TOLERANCE_M).any():
            found.append(f"the fixture is {np.linalg.norm(away_m) * 1000:.0f} mm away")
        if (elbow_rad := abs(rig.posture_rad[ELBOW_JOINT] - trained.posture_rad[ELBOW_JOINT])) > ELBOW_TOLERANCE_RAD:
            found.append(f"the elbow is {elbow_rad:.2f} rad away")
        return found

    def adapt(self, bundle: Bundle) -> Bundle:
        """`bundle` with this cell's tool, force sensor and limits. The images are still cut as in its training."""
        rig = bundle.rig.model_copy(update={"tool": self.tool, "force_sensor": self.force_sensor.mount})
        manifest = bundle.manifest.model_copy(update={"rig": rig, "limits": self.lower(bundle.limits)})
        return dataclasses.replace(bundle, manifest=manifest)

    def _in_flange(self, point_m: Vector3) -> Array:
        return self.tool.rotation @ point_m + self.tool.position_m


def site_path(path: Path | None) -> Path:
    """The site file that was named, or else the user's usual one. It must exist."""
    found = (path or DEFAULT_PATH).expanduser()
    if not found.exists():
        raise PaceError(
            f"there is no site file at {found}: `pace robot init{f' --site {path}' if path else ''}` writes a "
            "commented one, for you to fill in with your cell's addresses, serials and sensor rating"
        )
    return found.resolve()


def load_site(path: Path | None = None) -> Site:
    return read_yaml(Site, site_path(path))


def train_command(task: Task, path: Path) -> str:
    return shlex.join(["pace", "train", "--task", str(task.folder or task.name), "--site", str(path), "--out", "DIR"])


def require_covered(site: Site, bundle: Bundle, path: Path) -> None:
    if found := site.departures(bundle.rig):
        raise PaceError(
            f"the bundle at {bundle.folder} was trained for another rig: {'; '.join(found)}. Train one for this rig "
            f"with `{train_command(bundle.task, path)}`"
        )
