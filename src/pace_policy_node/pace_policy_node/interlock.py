"""Keeps a simulated launch from moving a real arm, whose topics have the same names."""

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
    if "controller_manager" in node.get_node_names():
        return "a controller_manager is running"
    return ""
