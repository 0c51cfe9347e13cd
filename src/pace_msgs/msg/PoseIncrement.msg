# The policy's step for one control tick, before the guard's limits.

std_msgs/Header header
float64 x    # m
float64 y    # m
float64 z    # m
float64 yaw  # rad
