"""Prints what pip installs in the image: the dependencies and light extras, less the ROS wheels."""

import sys
import tomllib
from pathlib import Path

TEST_TOOLS = ("hypothesis", "pytest>=8", "pytest-timeout")

project = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
needs = dict.fromkeys([*project["dependencies"], *extras["bench"], *extras["video"]])
print(*(need for need in needs if not need.startswith("ros-jazzy-")), *TEST_TOOLS, sep="\n")
