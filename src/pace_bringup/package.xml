<?xml version="1.0"?>
<package format="3">
  <name>pace_bringup</name>
  <version>0.1.0</version>
  <description>The node graph, its launch files and its network profile.</description>
  <maintainer email="maintainers@example.org">The PACE contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>pace_core</exec_depend>
  <exec_depend>pace_encoder_node</exec_depend>
  <exec_depend>pace_policy_node</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
