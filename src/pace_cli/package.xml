<?xml version="1.0"?>
<package format="3">
  <name>pace_cli</name>
  <version>0.1.0</version>
  <description>The pace command.</description>
  <maintainer email="maintainers@example.org">The PACE contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>pace_bringup</exec_depend>
  <exec_depend>pace_core</exec_depend>
  <exec_depend>pace_sim</exec_depend>
  <exec_depend>pace_sim_bridge</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
