"""Who else is in the ROS graph. A simulation and a real arm use the same names, so they must never meet."""

from rclpy.node import Node

from pace_ros import topics

JOINT_TOPICS = (topics.JOINT_STATES, "/joint_states")


def sign_of_real_robot(node: Node) -> str:
    """What in the ROS graph suggests a robot other than the one bridge, or an empty string."""
    publishers = [info.node_name for topic in JOINT_TOPICS for info in node.get_publishers_info_by_topic(topic)]
    if topics.BRIDGE_NODE in publishers:
        publishers.remove(topics.BRIDGE_NODE)
    if publishers:
        return f"node '{publishers[0]}' also publishes joint states"
    listeners = [info.node_name for info in node.get_subscriptions_info_by_topic(topics.TARGET_POSE)]
    for name in listeners:
        if "controller" in name:
            return f"node '{name}' listens to {topics.TARGET_POSE}"
    names = node.get_node_names()
    if "controller_manager" in names:
        return "a controller_manager is running"
    return "another policy node is running" if names.count(topics.POLICY_NODE) > 1 else ""


def second_publisher(node: Node) -> str:
    """A topic that the arm's motion depends on and that has two sources, in words, or an empty string."""
    for topic in (topics.TARGET_POSE, topics.JOINT_STATES, topics.WRENCH, topics.FEATURES):
        if node.count_publishers(topic) > 1:
            names = sorted(info.node_name for info in node.get_publishers_info_by_topic(topic))
            return f"{topic} is published by {' and '.join(names)}"
    return ""


def is_stand_in(node: Node) -> bool:
    """Whether the robot in this graph is a simulated one, whose time is /clock."""
    return node.count_publishers(topics.TRUTH) > 0
