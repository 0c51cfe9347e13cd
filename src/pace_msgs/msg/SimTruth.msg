# What only a simulator knows. For people and tests: the encoder and policy nodes never read it.

std_msgs/Header header
bool seated
float64 force_n       # norm of the contact force
float64 peak_force_n  # its largest 20 ms mean since the scene was reset
