# docs/drivers.md explains these services and their variables.
name: pace

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile
  args:
    USER_ID: ${PACE_UID:-1000}

x-cache: &cache cache:/home/pace/.cache

# Videos, recordings and runs land in the folder from which Compose is called.
x-data: &data
  type: bind
  source: ${PWD}
  target: /data

x-display: &display /tmp/.X11-unix:/tmp/.X11-unix:ro

services:
  # Its own network and shared memory keep a simulation away from any robot on the same machine.
  sim:
    image: pace-sim
    build:
      <<: *build
      target: sim
    init: true
    stop_grace_period: 30s
    shm_size: 512m
    environment:
      DISPLAY: ${DISPLAY:-}
    volumes: [*cache, *data, *display]

  robot:
    image: pace-robot
    profiles: [robot]  # A bare `docker compose up` leaves the arm alone.
    build:
      <<: *build
      target: robot
    init: true
    stop_grace_period: 60s
    network_mode: host
    ipc: host
    ulimits:
      rtprio: 99
      memlock: -1
    device_cgroup_rules:
      - c 81:* rmw  # Video devices.
      - c 189:* rmw  # USB devices.
    environment:
      DISPLAY: ${DISPLAY:-}
      ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
      PACE_DRIVERS: ${PACE_DRIVERS:-${HOME}/franka_ws}
    volumes:
      - *cache
      - *data
      - *display
      # All of it, since a camera comes back under a new name after its reset.
      - /dev:/dev
      # At the host's path, which a colcon workspace has built in.
      - type: bind
        source: ${PACE_DRIVERS:-${HOME}/franka_ws}
        target: ${PACE_DRIVERS:-${HOME}/franka_ws}
        bind:
          create_host_path: false
      - type: bind
        source: ${HOME}/.config/pace
        target: /home/pace/.config/pace
        bind:
          create_host_path: false

volumes:
  cache:
