# From the repository's root: docker build -f docker/Dockerfile -t arm-harness .
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /ws

# Mesa lets MuJoCo render with no GPU. rosdep adds launch_ros, cv_bridge, control_msgs and rviz2.
COPY package.xml src/arm-harness/
# The archives keep only their latest versions, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri python3-venv \
    && rosdep update --rosdistro jazzy \
    && rosdep install -y --from-paths src --ignore-src --rosdistro jazzy \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml docker/constraints.txt docker/requirements.py /tmp/needs/
RUN python3 -m venv --system-site-packages /opt/venv \
    && python3 /tmp/needs/requirements.py /tmp/needs/pyproject.toml >/tmp/needs/requirements.txt \
    && /opt/venv/bin/pip install --no-cache-dir -r /tmp/needs/requirements.txt -c /tmp/needs/constraints.txt

COPY --chmod=755 docker/entrypoint.sh /entrypoint.sh
COPY --chmod=755 docker/ros2.sh /opt/venv/bin/ros2
COPY . src/arm-harness/
RUN /entrypoint.sh python -m colcon build --merge-install --cmake-args -DCMAKE_BUILD_TYPE=Release \
    && rm -rf build log

# The imports come first, so that no test of the launch files or of cv_bridge can skip.
# ROS's own pytest plug-ins need an older pytest, and are left unloaded.
ARG TESTS="test/ros test/control test/rviz test/docker"
WORKDIR /ws/src/arm-harness
# hadolint ignore=SC2086
RUN /entrypoint.sh python -c "import launch_ros; from cv_bridge.boost.cv_bridge_boost import cvtColor2" \
    && if [ -n "$TESTS" ]; then \
        PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 /entrypoint.sh python -m pytest -p pytest_timeout $TESTS; \
    fi

# The base image's own user, 1000, so that files in a mounted folder belong to the usual first user.
RUN install -d -o ubuntu -g ubuntu /data
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["/entrypoint.sh"]
CMD ["ros2", "launch", "arm_harness_ros", "sim.launch.py"]
