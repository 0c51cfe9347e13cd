"""The `stand_in` executable."""

from pace_ros.node import run_node
from pace_sim_bridge.stand_in.node import StandIn


def main() -> int:
    return run_node(StandIn)


if __name__ == "__main__":
    raise SystemExit(main())
