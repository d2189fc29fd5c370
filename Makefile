PYTHON ?= python3
BIN = .venv/bin

.PHONY: setup demo test lint benchmark

setup: .venv/.runtime

# On a ROS install, rclpy comes from the sourced PYTHONPATH.
.venv/.runtime: setup.py requirements/runtime.txt requirements/ros-wheels.txt tools/setup_ros.py \
		sonar_perception/messages/definitions.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	$(BIN)/python tools/setup_ros.py
	touch $@

.venv/.development: .venv/.runtime requirements/dev.txt
	$(BIN)/pip install -q -r requirements/dev.txt
	touch $@

# The path goes through the environment, so that spaces and quotes in it stay text.
demo: export DEMO_SOURCE = $(value SOURCE)
demo: setup
	$(BIN)/sonar-perception demo $(if $(value SOURCE),"$$DEMO_SOURCE") $(OPTIONS)

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal

benchmark: .venv/.development
	$(BIN)/python -m benchmarks
