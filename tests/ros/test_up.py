"""`pace up sim` as another ROS node sees it."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from geometry_msgs.msg import WrenchStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from pace_msgs.action import Assemble
from pace_msgs.msg import SimTruth
from pace_ros import topics
from pace_ros.node import PaceNode
from pace_ros.stamps import to_ns


@pytest.mark.usefixtures("shipped_bundle")
def test_the_scene_serves_a_users_goal_until_ctrl_c(new_context):
    node = PaceNode("user", context=new_context())
    images, wrenches, truths, phases = [], [], [], []
    node.create_subscription(Image, "/camera/wrist_right/color/image_raw", images.append, 100)
    node.create_subscription(WrenchStamped, "/netft/wrench", wrenches.append, topics.SAMPLES)
    node.create_subscription(SimTruth, "/pace/sim/truth", truths.append, 100)
    assemble = ActionClient(node, Assemble, "/pace/assemble")

    def reply(future):
        assert node.spin_until(future.done, 60)
        return future.result()

    def trigger(name):
        client = node.create_client(Trigger, name)
        assert node.spin_until(client.service_is_ready, 120)
        return reply(client.call_async(Trigger.Request())).success

    def rate_hz(messages):
        return 1e9 / np.median(np.diff([to_ns(message.header.stamp) for message in messages]))

    environment = os.environ | {"ROS_DOMAIN_ID": str(node.context.get_domain_id())}
    with subprocess.Popen([sys.executable, "-m", "pace_cli", "up", "sim"], env=environment) as graph:
        try:
            assert trigger("/pace/sim/next_scene")
            assert trigger("/netft/bias")
            settled = len(truths) + 20
            assert node.spin_until(lambda: len(truths) > settled and assemble.server_is_ready(), 60)
            assert not truths[-1].seated
            goal = reply(assemble.send_goal_async(Assemble.Goal(), lambda each: phases.append(each.feedback.phase)))
            assert reply(goal.get_result_async()).result.outcome == "done"
            assert node.spin_until(lambda: truths[-1].seated, 10)
            graph.send_signal(signal.SIGINT)
            assert graph.wait(30) == 0
        finally:
            graph.kill()
            node.destroy_node()
    assert (phases[0], phases[-1]) == ("approach", "insert")
    assert (images[0].width, images[0].height, images[0].encoding) == (424, 240, "rgb8")
    assert (rate_hz(images), rate_hz(wrenches)) == pytest.approx((30, 300))
