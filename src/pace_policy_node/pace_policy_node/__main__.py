"""The `policy_node` executable."""

from pace_policy_node.node import PolicyNode
from pace_ros.node import run_node


def main() -> int:
    return run_node(PolicyNode)


if __name__ == "__main__":
    raise SystemExit(main())
