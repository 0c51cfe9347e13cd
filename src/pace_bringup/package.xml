<?xml version="1.0"?>
<package format="3">
  <name>pace_bringup</name>
  <version>0.1.0</version>
  <description>The node graphs and their launch files, the drivers' settings, recording and the operator's tools.</description>
  <maintainer email="maintainers@example.org">The PACE contributors</maintainer>
  <license>Apache-2.0</license>

  <!-- A simulation needs no drivers, so they are not listed. docs/drivers.md names them. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>pace_core</exec_depend>
  <exec_depend>pace_encoder_node</exec_depend>
  <exec_depend>pace_msgs</exec_depend>
  <exec_depend>pace_policy_node</exec_depend>
  <exec_depend>pace_ros</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosbag2_py</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
