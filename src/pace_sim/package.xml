<?xml version="1.0"?>
<package format="3">
  <name>pace_sim</name>
  <version>0.1.0</version>
  <description>Parts, scenes, randomisation and the simulator back ends.</description>
  <maintainer email="maintainers@example.org">The PACE contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>pace_core</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
