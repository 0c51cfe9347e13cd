<?xml version="1.0"?>
<package format="3">
  <name>pace_policy_node</name>
  <version>0.1.0</version>
  <description>Turns features into guarded pose targets, and serves the Assemble action.</description>
  <maintainer email="maintainers@example.org">The PACE contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>pace_core</exec_depend>
  <exec_depend>pace_msgs</exec_depend>
  <exec_depend>pace_ros</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
