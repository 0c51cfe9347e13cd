bool STAND_IN=true  # marks this package

uint8 ROBOT_MODE_IDLE=1
uint8 ROBOT_MODE_MOVE=2

std_msgs/Header header
float64 control_command_success_rate
uint8 robot_mode
