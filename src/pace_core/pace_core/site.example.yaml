# One robot cell. Fill in the blanks; the other values describe the rig that the shipped bundles expect.
# Lengths are in metres, angles in radians, and quaternions are xyzw.
# The tool frame lies between the finger pads: z points out of the hand, and the fingers close along y.
format_version: 1

robot:
  address:            # The FR3 control unit's, as for franka_ros2.
  # The end effector that is set in Desk, in the flange frame. These are Desk's values for the Franka Hand.
  desk_end_effector:
    mass_kg: 0.73
    centre_m: [-0.01, 0.0, 0.03]

force_sensor:
  address:            # The ATI Net Box's, for netft_driver.
  rating_n:           # The lowest force range on its calibration sheet. The guard stays under 90% of it.
  rating_nm:          # The lowest torque range, likewise.
  mass_kg: 0.3        # The sensor with its adapter to the flange.
  sign: 1             # 1 if it reports the load on its tool face, -1 if the opposite. `pace calibrate` finds it.
  # Its frame, in the tool frame. `pace calibrate` finds the rotation; take the position from your drawings.
  mount:
    position_m: [0.0, 0.0, -0.1034]
    xyzw: [0.0, 0.0, 0.382683, 0.92388]
  # Any other driver that publishes a WrenchStamped in N and Nm, at 250 Hz or more. It needs no `address`.
  # driver:
  #   package: ati_ft_sensor_ros
  #   executable: its_node
  #   topic: /its/wrench
  #   arguments: [--ros-args, --params-file, /path/to/its/parameters.yaml]

# Two RealSense D405. `rs-enumerate-devices -s` lists the serials; `pace doctor` tells if they are swapped.
# `pace calibrate` adds each one's `mount` (its optical frame in the tool frame) and `intrinsics`.
# Until then they are taken to sit on the mount that `pace parts export` makes.
cameras:
  wrist_left:         # On the tool frame's +x side.
    serial:
    exposure_us: 10000
    gain: 64
  wrist_right:
    serial:
    exposure_us: 10000
    gain: 64

# The tool frame in the flange frame: here a Franka Hand under 40 mm of sensor and adapters.
tool:
  position_m: [0.0, 0.0, 0.1434]
  xyzw: [0.0, 0.0, -0.382683, 0.92388]

# All that hangs on the sensor: adapter, hand, cameras and their mount. Weigh it; `pace calibrate` refines it.
payload:
  mass_kg:
  centre_m: [0.0, 0.0, -0.065]    # In the tool frame.

# Where the held part's tip rests when seated, in the base frame. A policy allows 50 mm around this, and 20 mm in z.
fixture_m: [0.55, 0.0, 0.05]
# Joint angles near the work. The third sets the elbow.
posture_rad: [0.0, 0.35, 0.0, -2.1, 0.0, 2.45, 0.785398]

# The cores for everything but the arm's 1 kHz loop. The default is the upper half of the physical cores.
# With two machines, this is about the robot PC's.
# cpus: [4, 5, 6, 7]

# Only if the arm's drivers run on a second machine. Without this, nothing listens beyond loopback.
# Launch with robot_pc:=true there. Anything on the network between the two can move the arm, so make it a cable of its own.
# network:
#   main_pc:
#   robot_pc:
