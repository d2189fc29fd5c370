"""python -m benchmarks [GROUP...]"""

import sys
from importlib import import_module

import cv2
from threadpoolctl import threadpool_limits

QUICK = ("yolo", "networks", "node", "offline", "seeking", "accuracy")
SLOW = (
    "scaling",
    "training",
    "teaching",
    "left_out",
    "pictures",
    "review",
    "memory",
    "soak",
    "surveys",
    "survey_speed",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {*QUICK, *SLOW}:
        sys.exit(f"no group {unknown.pop()}; choose from {', '.join((*QUICK, *SLOW))}")
    cv2.setNumThreads(1)
    for group in sys.argv[1:] or QUICK:
        module = import_module(f"benchmarks.{group}")
        with threadpool_limits(1):
            for table in module.tables():
                print(table.text(), end="\n\n", flush=True)
