from pathlib import Path

from setuptools import find_packages, setup

NAME = "sonar_perception"
SOURCE = Path(__file__).resolve().parent  # colcon --symlink-install runs a link to this file.


def shared(folder: str, pattern: str) -> tuple[str, list[str]]:
    return f"share/{NAME}/{folder}", sorted(map(str, Path(folder).glob(pattern)))


setup(
    name=NAME,
    version="0.2.0",
    description="Features, classes and detections from imaging sonars, on a small CPU.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["py.typed", "*.csv", "*.html", "*.js", "*.css", "static/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        # Where `ros2 launch` and `ros2 run` look, after pip as well as after colcon.
        (f"lib/{NAME}", ["resource/sonar-perception"]),
        shared("launch", "*.py"),
        shared("config", "*.*"),
        shared("config/sensors", "*.yaml"),
        shared("models", "*.sonar"),
        shared("models", "*.md"),
        shared("models", "*.json"),
    ],
    install_requires=(SOURCE / "requirements/runtime.txt").read_text().splitlines(),
    extras_require={
        "train": ["torch>=2.13", "onnxscript"],
        "teacher": ["torch>=2.13", "onnxscript", "transformers"],
        "cluster": ["distributed"],
    },
    entry_points={"console_scripts": [f"sonar-perception = {NAME}.cli.launcher:main"]},
    zip_safe=False,
)
