"""Everything from sensor readings to a pose target. No ROS and no simulator."""

import os

# These libraries would otherwise report their use. Both read the setting as they load.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
