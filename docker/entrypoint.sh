#!/usr/bin/env bash
# Sources ROS 2 and the drivers' workspace, if one is mounted, then runs `pace` with the container's arguments.
# shellcheck source=/dev/null
set -e
source /opt/ros/jazzy/setup.bash
if [[ -n $PACE_DRIVERS && -f $PACE_DRIVERS/install/local_setup.bash ]]; then
    source "$PACE_DRIVERS/install/local_setup.bash"
elif [[ -n $PACE_DRIVERS ]]; then
    echo "pace: $PACE_DRIVERS holds no built workspace, so its drivers will be missing" >&2
fi
exec /opt/pace/pace "$@"
