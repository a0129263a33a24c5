"""Prints what pip installs in the image: pyproject.toml's dependencies, less the ROS wheels."""

import sys
import tomllib
from pathlib import Path

TEST_TOOLS = ("hypothesis", "pytest>=8", "pytest-timeout")

project = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["project"]
print(*(need for need in project["dependencies"] if not need.startswith("ros-jazzy-")), *TEST_TOOLS, sep="\n")
