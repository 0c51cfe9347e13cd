# Two images on ROS 2 Jazzy: `sim`, and `robot`, which adds to it. compose.yaml builds and runs them.
FROM ros:jazzy-ros-base AS sim
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# The archives keep only each package's newest version, so a pinned one would soon be gone.
RUN apt-get update && apt-get install -y --no-install-recommends \
        cmake \
        g++ \
        libegl-mesa0 \
        libegl1 \
        libgl1-mesa-dri \
        libopengl0 \
        make \
        python3-dev \
        python3-venv \
        ros-jazzy-rmw-fastrtps-cpp \
        ros-jazzy-robot-state-publisher \
        ros-jazzy-rosbag2 \
        ros-jazzy-rosbag2-storage-mcap \
        ros-jazzy-rviz2 \
    && rm -rf /var/lib/apt/lists/*

# Fast DDS's shared memory works only between processes of one user, so this must be the host's.
# The base image's own user may hold that id.
ARG USER_ID=1000
RUN if id ubuntu &>/dev/null; then userdel --remove ubuntu; fi \
    && useradd --no-log-init --create-home --uid "${USER_ID}" --groups plugdev,video pace \
    && install --directory --owner pace /opt/pace /data /home/pace/.cache /home/pace/.config
COPY --chown=pace . /opt/pace
USER pace
# Any call installs the locked Python packages and builds PACE's own.
RUN PIP_NO_CACHE_DIR=1 /opt/pace/docker/entrypoint.sh --help

WORKDIR /data
ENTRYPOINT ["/opt/pace/docker/entrypoint.sh"]
CMD ["demo"]


FROM sim AS robot
USER root
# The drivers that have binary packages, and what those in the user's workspace link against.
RUN apt-get update && apt-get install -y --no-install-recommends \
        libcurl4-openssl-dev \
        libeigen3-dev \
        libfmt-dev \
        libpoco-dev \
        ros-jazzy-backward-ros \
        ros-jazzy-control-msgs \
        ros-jazzy-generate-parameter-library \
        ros-jazzy-joint-state-broadcaster \
        ros-jazzy-pinocchio \
        ros-jazzy-realsense2-camera \
        ros-jazzy-realtime-tools \
        ros-jazzy-ros2-control \
        ros-jazzy-xacro \
    && rm -rf /var/lib/apt/lists/*
USER pace
CMD ["up", "real", "dry_run:=true"]
