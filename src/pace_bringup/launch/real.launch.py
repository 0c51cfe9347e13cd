"""The robot's graph: `ros2 launch pace_bringup real.launch.py task:=GearMesh dry_run:=true`."""

from launch import LaunchDescription

from pace_bringup.arguments import RealArguments
from pace_bringup.graph import real_graph
from pace_bringup.ros_launch import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description(RealArguments, real_graph)
