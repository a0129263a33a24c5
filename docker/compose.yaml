# From the repository's root: docker compose -f docker/compose.yaml run --rm sim
# Only `sim` is in no profile, so that a bare `up` can never reach an arm.
name: arm-harness

x-harness: &harness
  image: arm-harness
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  stop_signal: SIGINT
  environment: &keys
    ANTHROPIC_API_KEY:
    OPENAI_API_KEY:
  volumes:
    - runs:/data

x-on-the-network: &on-the-network
  <<: *harness
  network_mode: host
  # Fast DDS takes a peer with this host's address to share its memory too.
  ipc: host
  environment:
    <<: *keys
    ROS_DOMAIN_ID:
    ROS_AUTOMATIC_DISCOVERY_RANGE:
    ROS_STATIC_PEERS:
    ROS_DISCOVERY_SERVER:
    RMW_IMPLEMENTATION:
  volumes:
    - runs:/data
    - ${CELL:-../config}:/cell:ro

services:
  sim:
    <<: *harness
    shm_size: 512mb # DDS passes images through /dev/shm
    command: ros2 launch arm_harness_ros sim.launch.py task:=${TASK:-stack}

  rviz:
    <<: *harness
    profiles: [rviz]
    shm_size: 512mb
    command: ros2 launch arm_harness_ros sim.launch.py task:=${TASK:-stack} realtime:=true rviz:=true
    environment:
      <<: *keys
      DISPLAY:
      QT_X11_NO_MITSHM: "1"
    volumes:
      - runs:/data
      - /tmp/.X11-unix:/tmp/.X11-unix:ro

  doctor:
    <<: *on-the-network
    profiles: [hardware]
    command: arm-harness doctor --robot ${ROBOT:-ur5e} --task ${TASK:-stack} ${CONFIG:+--config $CONFIG}

  hardware:
    <<: *on-the-network
    profiles: [hardware]
    stdin_open: true # for the operator's prompts
    tty: true
    command: >-
      ros2 launch arm_harness_ros hardware.launch.py robot:=${ROBOT:-ur5e} task:=${TASK:-stack}
      ${CONFIG:+config:=$CONFIG} ${NODES:+nodes:=$NODES}

volumes:
  runs:
