<?xml version="1.0"?>
<package format="3">
  <name>pace_ros</name>
  <version>0.1.0</version>
  <description>What PACE's nodes share: topic names, input streams and the main loop.</description>
  <maintainer email="maintainers@example.org">The PACE contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>pace_core</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
