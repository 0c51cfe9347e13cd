"""The `sim_bridge` executable."""

from pace_ros.node import run_node
from pace_sim_bridge.node import SimBridge


def main() -> int:
    return run_node(SimBridge)


if __name__ == "__main__":
    raise SystemExit(main())
