#!/bin/sh
# Run inside `unshare --map-root-user --net --pid --fork --kill-child`, which cuts it off from the real network
# and ends all that it starts. Runs the command $1 here and $2 on a second host, at the other end of a cable.
# The second has its own shared memory too, or DDS could go round the cable. Prints the bytes that it was sent.
set -eu
mkfifo ready cabled
unshare --net --ipc --mount sh -euc '
  mount -t tmpfs none /dev/shm
  echo >ready; read -r _ <cabled
  ip link set lo up; ip address add 10.9.0.2/24 dev far; ip link set far up
  ROS_STATIC_PEERS=10.9.0.1 exec sh -c "$1"' far "$2" &
read -r _ <ready
ip link add near type veth peer name far netns $!
ip link set lo up; ip address add 10.9.0.1/24 dev near; ip link set near up
echo >cabled
ROS_STATIC_PEERS=10.9.0.2 sh -euc "$1"
ip -json -stats link show near
