"""The names, frames and QoS of the graph. Those outside /pace are the real drivers' own."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

WRENCH = "/netft/wrench"
WRENCH_BIAS = "/netft/bias"
JOINT_STATES = "/franka/joint_states"
TARGET_POSE = "/target_pose"
CURRENT_POSE = "/current_pose"
ROBOT_STATE = "/franka_robot_state_broadcaster/robot_state"
SET_LOAD = "/service_server/set_load"
SET_COLLISION = "/service_server/set_full_collision_behavior"
ERROR_RECOVERY = "/action_server/error_recovery"
GRIPPER_MOVE = "/franka_gripper/move"
GRIPPER_GRASP = "/franka_gripper/grasp"
FEATURES = "/pace/features"
INCREMENT = "/pace/increment"
STATUS = "/pace/status"
ASSEMBLE = "/pace/assemble"
MOVE = "/pace/move"
EPISODE = "/pace/episode"
TARE = "/pace/tare"
RESET_FAULT = "/pace/reset_fault"
MARKERS = "/pace/markers"
DIAGNOSTICS = "/diagnostics"
TRUTH = "/pace/sim/truth"

BRIDGE_NODE = "pace_sim_bridge"
POLICY_NODE = "pace_policy_node"
MANAGER = "/controller_manager"
HARDWARE = "FrankaHardwareInterface"
IMPEDANCE_CONTROLLER = "cartesian_impedance_controller"
POSE_BROADCASTER = "pose_broadcaster"
GUIDING_CONTROLLER = "gravity_compensation_controller"
STATE_BROADCASTERS = ("joint_state_broadcaster", "franka_robot_state_broadcaster")

BASE_FRAME = "base"
TOOL_FRAME = "pace_tool"
WRENCH_FRAME = "netft_link"

# Images are reliable because best effort loses large ones; the controller subscribes to its target reliably.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
# Best effort matches every publisher. The depth holds the observation's history at 2 kHz.
SAMPLES = QoSProfile(depth=512, reliability=ReliabilityPolicy.BEST_EFFORT)
NEWEST_SAMPLE = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# For what is said once and must reach a node that starts later.
LATCHED = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL)
EVENTS = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def image(camera: str) -> str:
    return f"/camera/{camera}/color/image_raw"


def camera_info(camera: str) -> str:
    return f"/camera/{camera}/color/camera_info"
