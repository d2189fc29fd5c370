"""Recipes, fitting and export. Everything here needs torch."""

from importlib.util import find_spec

from sonar_perception.errors import SonarError

if not (find_spec("torch") and find_spec("onnxscript")):
    raise SonarError('training needs torch: run  pip install ".[train]"  in the source folder')
