"""The checks of `pace doctor`. Those of `install`, `computer`, `motion` and `views` need no ROS graph."""
