"""The `encoder_node` executable."""

from pace_encoder_node.node import EncoderNode
from pace_ros.node import run_node


def main() -> int:
    return run_node(EncoderNode)


if __name__ == "__main__":
    raise SystemExit(main())
