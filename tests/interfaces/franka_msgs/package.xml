<?xml version="1.0"?>
<package format="3">
  <name>franka_msgs</name>
  <version>0.0.0</version>
  <description>The few fields of franka_msgs that PACE uses, for its stand-in robot alone.</description>
  <maintainer email="maintainers@example.org">The PACE contributors</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
