"""The names, frames and QoS of the graph. Those outside /pace are the real drivers' own."""

from rclpy.qos import QoSProfile, ReliabilityPolicy

WRENCH = "/netft/wrench"
WRENCH_BIAS = "/netft/bias"
JOINT_STATES = "/franka/joint_states"
TARGET_POSE = "/target_pose"
FEATURES = "/pace/features"
INCREMENT = "/pace/increment"
STATUS = "/pace/status"
ASSEMBLE = "/pace/assemble"
RESET_FAULT = "/pace/reset_fault"
MARKERS = "/pace/markers"
DIAGNOSTICS = "/diagnostics"

BRIDGE_NODE = "pace_sim_bridge"

BASE_FRAME = "base"
WRENCH_FRAME = "netft_link"

# Images are reliable because best effort loses large ones; the controller subscribes to its target reliably.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
# Best effort matches every publisher. The depth holds the observation's history at 2 kHz.
SAMPLES = QoSProfile(depth=512, reliability=ReliabilityPolicy.BEST_EFFORT)


def image(camera: str) -> str:
    return f"/camera/{camera}/color/image_raw"


def camera_info(camera: str) -> str:
    return f"/camera/{camera}/color/camera_info"
