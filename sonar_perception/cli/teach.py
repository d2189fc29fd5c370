"""`teach`: a new head from a few examples."""

from typing import Annotated

from typer import Option

from sonar_perception.cli.options import DatasetPath, Output


def teach(
    data: DatasetPath,
    output: Output,
    model: Annotated[
        str | None, Option(help="The model whose encoder and detector to keep.")
    ] = None,
    tap: Annotated[str | None, Option(help="The layer that gives the features.")] = None,
) -> None:
    """Make a model that knows exactly this data set's classes. Needs no torch."""
    from sonar_perception.datasets.public import open_dataset
    from sonar_perception.evaluation.held_out import describe_estimate, teach_dataset
    from sonar_perception.files import check_apart
    from sonar_perception.perception.catalogue import load_model

    check_apart(output, data)
    base, examples = load_model(model), open_dataset(data)
    taught, estimate = teach_dataset(base, examples, tap)
    taught.save(output)
    print(describe_estimate(estimate, examples))
    print(f"Wrote {output}. Use it with  model:={output.resolve()}")
