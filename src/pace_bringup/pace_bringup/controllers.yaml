# What ros2_control_node starts with. Nothing here is active until `arm_setup` or `pace robot` asks for it.
controller_manager:
  ros__parameters:
    update_rate: 1000
    thread_priority: 98
    # Reading the arm blocks until its next state, which paces the loop.
    overruns:
      manage: false
      print_warnings: false

    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
      node_options_args: ["--remap", "joint_states:=/franka/joint_states"]
    franka_robot_state_broadcaster:
      type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster
    pose_broadcaster:
      type: crisp_controllers/PoseBroadcaster
    cartesian_impedance_controller:
      type: crisp_controllers/CartesianController
      # It would obey these too, and a wrench bypasses the clips. Other crisp clients publish both.
      node_options_args: ["--remap", "target_wrench:=~/unused_wrench", "--remap", "target_joint:=~/unused_joints"]
    gravity_compensation_controller:
      type: franka_example_controllers/GravityCompensationExampleController

franka_robot_state_broadcaster:
  ros__parameters:
    robot_type: fr3
    convenience_publish_rate: 100  # PACE reads none of these topics.

gravity_compensation_controller:
  ros__parameters:
    robot_type: fr3

pose_broadcaster:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    base_frame: base
    end_effector_frame: pace_tool
    publish_frequency: 250.0

cartesian_impedance_controller:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    base_frame: base
    end_effector_frame: pace_tool

    # The law that the simulator follows, pinned since the defaults differ between releases.
    use_operational_space: false
    use_local_jacobian: false
    use_friction: false
    use_coriolis_compensation: false
    use_gravity_compensation: false  # The arm does that itself.
    limit_error: true
    limit_torques: true
    max_delta_tau: 0.5  # Nm in one tick.
    filter:
      target_pose: 0.1
      q: 0.5
      dq: 0.5
      q_ref: 0.5
      output_torque: 0.5
    joint_limit_repulsion:
      enabled: true
      safe_range: 0.1
      max_torque: 5.0

    # The bundle's gains and clips replace these, which allow 4 N and 0.6 Nm on each axis.
    task:
      k_pos_x: 400.0
      k_pos_y: 400.0
      k_pos_z: 400.0
      k_rot_x: 30.0
      k_rot_y: 30.0
      k_rot_z: 15.0
      d_pos_x: 85.0
      d_pos_y: 85.0
      d_pos_z: 85.0
      d_rot_x: 3.5
      d_rot_y: 3.5
      d_rot_z: 1.5
      error_clip:
        "x": 0.01
        "y": 0.01
        "z": 0.01
        rx: 0.02
        ry: 0.02
        rz: 0.02
    nullspace:
      stiffness: 1.0
      damping: 2.0  # Release 2.1.0 applies its default of -1 as negative damping.
      projector_type: kinematic
      regularization: 0.000001
      max_tau: 5.0
