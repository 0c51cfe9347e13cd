# What the frozen encoder made of the sensors at one control tick.

std_msgs/Header header  # stamp: the tick, on the node's clock
string encoder_id       # id of the bundle that the encoder loaded

float32[] visual        # latent of both cameras
float32[] force         # latent of the force history
float32[] proprio
float32[3] offset       # predicted metres from the part's tip to its seat, in the tool's heading frame
float32 engagement      # predicted probability that the parts are engaged

builtin_interfaces/Time[] image_stamps  # left, then right
builtin_interfaces/Time wrench_stamp    # of the newest sample used
builtin_interfaces/Time joints_stamp    # of the newest sample used
builtin_interfaces/Time tare_stamp      # of the /pace/tare that was taken off the force; zero for none
builtin_interfaces/Time taken_wall_time # when the encoder took its inputs: wall clock, also in simulation
