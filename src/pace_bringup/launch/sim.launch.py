"""The simulated graph: `ros2 launch pace_bringup sim.launch.py episodes:=3`."""

from launch import LaunchDescription

from pace_bringup.arguments import SimArguments
from pace_bringup.graph import sim_graph
from pace_bringup.ros_launch import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description(SimArguments, sim_graph)
