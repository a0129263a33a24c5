"""Build hook: generate the ROS interfaces with the same CMakeLists.txt that colcon uses, into the wheel."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

DATA_FOLDERS = ("config", "urdf", "interfaces")
UPSTREAM_USES = {
    "tf2_msgs": "geometry_msgs",
    "control_msgs": "builtin_interfaces;sensor_msgs;std_msgs;trajectory_msgs",
    "controller_manager_msgs": "lifecycle_msgs;std_msgs",
}


class InterfacesHook(BuildHookInterface):
    scratch = None

    def dependencies(self):
        return tomllib.loads(Path(self.root, "pyproject.toml").read_text())["dependency-groups"]["build"]

    def initialize(self, version, build_data):
        root = Path(self.root)
        if version != "editable":
            build_data["force_include"] |= {str(root / n): f"arm_harness/data/{n}" for n in DATA_FOLDERS}
        site_packages = ros_wheels_folder()
        if site_packages is None:
            return
        if not (os.environ.get("CXX") or shutil.which("c++")):
            sys.exit("arm-harness needs a C++ compiler to generate its ROS messages: apt install g++")

        self.scratch = Path(tempfile.mkdtemp(prefix="arm-harness-"))
        staging, environment = self.scratch / "staging", build_environment(site_packages)
        ours = [root / name for name in ("CMakeLists.txt", "package.xml", "interfaces", "launch")]
        upstream = list((root / "interfaces/upstream").iterdir())
        packages = {"arm_harness_ros": (ours, ["-DFOR_WHEEL=ON"])} | {
            package: (upstream, [f"-DPACKAGE={package}", f"-DUSES={uses}"])
            for package, uses in UPSTREAM_USES.items()
        }
        # Side by side, because one package's generators mostly wait for each other.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            builds = [
                pool.submit(cmake, root, sources, self.scratch / package, options, environment)
                for package, (sources, options) in packages.items()
            ]
        for build in builds:
            build.result()

        shipped = [path.relative_to(staging) for path in sorted(staging.rglob("*")) if path.is_file()]
        build_data["shared_data"] |= {str(staging / p): str(p) for p in shipped if needed_at_run_time(p)}
        build_data["pure_python"] = False
        build_data["infer_tag"] = True

    def finalize(self, version, build_data, artifact_path):
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)


def ros_wheels_folder():
    """The site-packages that holds the ROS wheels, or None on a platform that has none."""
    bootstrapper = importlib.util.find_spec("ros_wheels_bootstrapper")
    if bootstrapper is None:
        return None
    return next(p for p in Path(bootstrapper.origin).parents if p.name == "site-packages")


def build_environment(site_packages):
    prefix = site_packages.parents[2]
    libraries = [prefix / "lib", *site_packages.glob("ros_*.libs")]
    paths = {"PATH": [prefix / "bin"], "LD_LIBRARY_PATH": libraries}
    return os.environ | {
        "AMENT_PREFIX_PATH": str(prefix),
        "CMAKE_PREFIX_PATH": str(prefix),
        **{k: os.pathsep.join(filter(None, [*map(str, v), os.environ.get(k)])) for k, v in paths.items()},
    }


def cmake(root, sources, folder, options, environment):
    # From a copy, because CMake refuses include folders inside the source tree, where an environment may lie.
    source, build, staging = folder / "source", folder / "build", folder.parent / "staging"
    source.mkdir(parents=True)
    for path in sources:
        (shutil.copytree if path.is_dir() else shutil.copy2)(path, source / path.name)
    configure = [
        *("-S", source, "-B", build, "-G", "Ninja", "-Wno-dev"),
        f"-DCMAKE_INSTALL_PREFIX={staging}",
        f"-DCMAKE_PROJECT_INCLUDE={root / 'cmake/ros_wheels.cmake'}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DBUILD_TESTING=OFF",
        *options,
    ]
    for arguments in (configure, ["--build", build], ["--install", build, "--strip"]):
        subprocess.run(["cmake", *arguments], env=environment, check=True)


def needed_at_run_time(path):
    """Headers and CMake exports name this machine's folders, and nothing compiles against a wheel."""
    return not ({"include", "cmake", "__pycache__"} & set(path.parts) or path.suffix == ".c")
