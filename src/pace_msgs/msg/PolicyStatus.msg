# The policy node's answer to each Features message, sent after any target for that tick.

std_msgs/Header header  # stamp: that of the Features message
bool active             # a goal is still running
bool commanded          # the policy sent a target for this tick
float64 latency_s       # if commanded: wall time from the encoder taking its inputs until the target was published
