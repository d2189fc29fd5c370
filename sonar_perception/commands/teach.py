"""`teach`: a new model from a few examples."""

from pathlib import Path

from sonar_perception.datasets.public import open_dataset
from sonar_perception.evaluation.held_out import describe_estimate, teach_dataset
from sonar_perception.io.outputs import check_output
from sonar_perception.models.catalogue import load_model, model_file


def teach(data: Path, output: Path, model: str | None, tap: str | None, *, overwrite: bool) -> str:
    check_output(output, [data, model_file(model)], overwrite=overwrite)
    base, examples = load_model(model), open_dataset(data)
    taught, estimate = teach_dataset(base, examples, tap)
    taught.save(output)
    written = f"Wrote {output}. Use it with  model:={output.resolve()}"
    return f"{describe_estimate(estimate, examples)}\n{written}"
