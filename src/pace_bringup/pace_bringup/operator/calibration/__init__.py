"""What a few hand-guided poses over a printed board tell about a rig. Only `procedure` needs ROS."""
