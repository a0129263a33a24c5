"""From a fresh clone to the arm's first motion, and the size of what that installed.

    python bench/first_motion.py [--rounds 3] COMMIT COMMIT ...

Each round clones each commit, and times `./run sim` with empty caches until /joint_states shows a joint
moving. The size is the disk space of `.venv` after that episode. Ratios are to the first commit. Exits 1 when
the last commit is short of an aim.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rclpy
from sensor_msgs.msg import JointState

from arm_harness.ros.nodes.claims import DOMAIN_VARIABLE, claim_domain, release_domains
from arm_harness.views.tables import Table

ROOT = Path(__file__).resolve().parents[1]
MOVING_RAD_S = 0.05
TARGET_RATIO, TARGET_GB = 0.5, 1.2
OF_THIS_ENVIRONMENT = ("_ROS_WHEELS", "LD_LIBRARY_PATH", "AMENT_", "PYTHON", "VIRTUAL_ENV")


def plain_environment():
    """For another checkout, which must not find this one's libraries."""
    return {name: value for name, value in os.environ.items() if not name.startswith(OF_THIS_ENVIRONMENT)}


def measure(commit, node, speeds, domain):
    with tempfile.TemporaryDirectory() as folder:
        clone, cache = Path(folder, "clone"), Path(folder, "cache")
        environment = plain_environment() | {
            "XDG_CACHE_HOME": str(cache),
            "UV_CACHE_DIR": str(cache / "uv"),
            DOMAIN_VARIABLE: str(domain),
        }
        speeds.clear()
        started_s = time.monotonic()
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
        command = ["./run", "sim", "--episodes", "1"]
        with subprocess.Popen(command, cwd=clone, env=environment, stdout=sys.stderr) as run:
            while run.poll() is None and max(speeds, default=0) < MOVING_RAD_S:
                rclpy.spin_once(node, timeout_sec=0.2)
            taken_s, moved = time.monotonic() - started_s, run.poll() is None
        if run.returncode or not moved:
            sys.exit(f"./run sim failed, or never moved the arm, on {commit}")
        for _ in range(10):  # or the next round would hear this one's last readings
            rclpy.spin_once(node, timeout_sec=0.05)
        kibibytes = subprocess.check_output(["du", "-sk", clone / ".venv"]).split()[0]
    return taken_s, int(kibibytes) * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("commits", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    domain = claim_domain()
    release_domains()
    os.environ |= {"AMENT_PREFIX_PATH": sys.prefix, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    rclpy.init(domain_id=domain)
    node, speeds = rclpy.create_node("first_motion"), []
    node.create_subscription(JointState, "/joint_states", lambda m: speeds.extend(map(abs, m.velocity)), 1)
    taken = {commit: [] for commit in options.commits}
    for commit in options.commits * options.rounds:
        taken[commit].append(measure(commit, node, speeds, domain))
    rows = []
    for commit, rounds in taken.items():
        seconds, sizes = zip(*rounds, strict=True)
        row = {"commit": commit, "rounds, s": ", ".join(f"{each:.1f}" for each in seconds)}
        rows.append(row | {"median, s": statistics.median(seconds), "GB": max(sizes)})
        rows[-1]["ratio"] = rows[-1]["median, s"] / rows[0]["median, s"]
    print(Table(f"The aims are a ratio of at most {TARGET_RATIO}, and {TARGET_GB} GB", rows))
    return int(rows[-1]["ratio"] > TARGET_RATIO or rows[-1]["GB"] > TARGET_GB)


if __name__ == "__main__":
    sys.exit(main())
