"""Give this virtual environment rclpy and the message packages. Run by `make setup`."""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from itertools import filterfalse
from pathlib import Path

from sonar_perception.messages.definitions import MESSAGE_FIELDS, REQUIRED_FIELDS, definition

WHEELS = os.environ.get("ROS_WHEELS") or Path(__file__).parents[1] / "requirements/ros-wheels.txt"
PREFIX = Path(sys.prefix)

PACKAGE_XML = """<package format="3">
  <name>{name}</name><version>0.0.0</version><license>Apache-2.0</license>
  <description>The part of {name} that sonar_perception uses.</description>
  <maintainer email="maintainers@example.org">sonar_perception maintainers</maintainer>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.16)
project({name})
foreach(needed ament_cmake rosidl_default_generators {needed})
  find_package(${{needed}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {messages} DEPENDENCIES {needed})
ament_package()
"""


def wheels_exist() -> bool:
    return sys.platform == "linux" and platform.machine() == "x86_64"


def check_build_tools() -> None:
    present = {
        "g++": shutil.which("c++"),
        "cmake": shutil.which("cmake"),
        "python3-dev": Path(sysconfig.get_path("include"), "Python.h").exists(),
    }
    if missing := " ".join(package for package, found in present.items() if not found):
        sys.exit(
            "Building the ROS message packages needs a C++ compiler, CMake and Python's headers.\n"
            f"On Debian or Ubuntu:  sudo apt install {missing}"
        )


def is_built(name: str) -> bool:
    """Whether the package is installed with today's definitions."""
    folder = PREFIX / "share" / name / "msg"
    installed = {file.stem: file.read_text() for file in folder.glob("*.msg")}
    wanted = {message: definition(layout) for message, layout in MESSAGE_FIELDS[name].items()}
    # CMake installs this file after the libraries, so an interrupted build lacks it.
    return installed == wanted and (folder.parent / "package.xml").exists()


def build_messages(name: str, workspace: Path) -> None:
    shutil.rmtree(PREFIX / "share" / name, ignore_errors=True)
    source = workspace / name
    (source / "msg").mkdir(parents=True)
    for message, layout in MESSAGE_FIELDS[name].items():
        (source / "msg" / f"{message}.msg").write_text(definition(layout))
    messages = " ".join(f"msg/{message}.msg" for message in MESSAGE_FIELDS[name])
    (source / "package.xml").write_text(PACKAGE_XML.format(name=name))
    needed = " ".join(sorted(set(re.findall(r"(\w+)/", " ".join(MESSAGE_FIELDS[name].values())))))
    lists = CMAKE_LISTS.format(name=name, messages=messages, needed=needed)
    (source / "CMakeLists.txt").write_text(lists)
    environment = os.environ | {
        "AMENT_PREFIX_PATH": str(PREFIX),
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    options = [
        f"-DCMAKE_INSTALL_PREFIX={PREFIX}",
        f"-DCMAKE_PREFIX_PATH={PREFIX}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DBUILD_TESTING=OFF",
    ]
    for command in (
        ["cmake", "-S", ".", "-B", "build", *options],
        ["cmake", "--build", "build", "--target", "install", "-j", str(os.cpu_count())],
    ):
        step = subprocess.run(
            command, cwd=source, env=environment, capture_output=True, text=True, check=False
        )
        if step.returncode:
            sys.exit(f"{step.stdout[-3000:]}{step.stderr}\nBuilding {name} failed.")


def main() -> None:
    if os.environ.get("ROS_DISTRO") and find_spec("rclpy"):
        if missing := [name for name in REQUIRED_FIELDS if not find_spec(name)]:
            names = (f"ros-{os.environ['ROS_DISTRO']}-{n.replace('_', '-')}" for n in missing)
            sys.exit(
                f"Your ROS install lacks message packages:  sudo apt install {' '.join(names)}"
            )
        return
    if not wheels_exist():
        print(
            f"No ROS is sourced, and its wheels do not exist for {platform.machine()}. "
            "Only the ROS-free part will run."
        )
        return
    check_build_tools()
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "-r", WHEELS], check=True)
    for export in PREFIX.glob("share/**/*Export.cmake"):
        # The wheels name an include folder of the machine that built them.
        export.write_text(re.sub(r';?/opt/python/[^;"]*', "", export.read_text()))
    with tempfile.TemporaryDirectory() as workspace:
        for name in filterfalse(is_built, MESSAGE_FIELDS):
            print(f"Building {name}...", flush=True)
            build_messages(name, Path(workspace))


if __name__ == "__main__":
    main()
