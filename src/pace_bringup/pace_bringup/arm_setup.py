"""The `arm_setup` executable: takes the arm from its drivers' start to holding still, and exits."""

from pace_core.errors import PaceError
from pace_ros import topics
from pace_ros.node import PaceNode, run_node


class ArmSetup(PaceNode):
    def __init__(self) -> None:
        super().__init__("pace_arm_setup")

    def run(self) -> None:
        from pace_bringup.arm import Arm  # Here, so that a missing driver package is reported as one line.

        if self.site is None:
            raise PaceError("arm_setup needs the parameter `site`")
        bundle = self.load_bundle() if self.setting("policy", True) else None
        arm = Arm(self, self.site)
        arm.report_state()
        if bundle is None:
            arm.idle()
            self.get_logger().info("the arm is idle")
        elif self.setting("dry_run", False):
            arm.watch()
            self.get_logger().info(f"dry run: the arm is idle, and goals on {topics.ASSEMBLE} command nothing")
        else:
            arm.hold(bundle)
            self.get_logger().info(f"the arm holds its pose until a goal comes on {topics.ASSEMBLE}")


def main() -> int:
    return run_node(ArmSetup)


if __name__ == "__main__":
    raise SystemExit(main())
