<?xml version="1.0"?>
<package format="3">
  <name>pace_core</name>
  <version>0.1.0</version>
  <description>The path from sensor readings to a guarded pose target, with no ROS and no simulator.</description>
  <maintainer email="maintainers@example.org">The PACE contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
