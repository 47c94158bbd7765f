"""What MLflow shows of the columns: a run's data set, and a model's outputs."""

import json
from typing import Any

import numpy as np

from bakeoff.config.files import digest_of_value
from bakeoff.data.dataset import Dataset
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.numeric_output import NumericOutput

TYPE_OF_COLUMN = {"number": "double", "date": "datetime", "image": "binary"}
TYPE_OF_ARRAY = {"bool": "boolean", "int64": "long", "float32": "float", "float64": "double"}
MOST_COLUMNS = 300  # With long names, more would not fit in MySQL's column.


def dataset_input(dataset: Dataset, folder: str) -> Any:
    """The data's name, version, columns and size; none of its values."""
    from mlflow import entities

    schema = dataset.schema
    kinds = {"image": "image"} if schema.image else dict(schema.raw.columns)
    kinds = {schema.target or "label": "number" if schema.is_regression else "category"} | kinds
    columns = [
        {"type": TYPE_OF_COLUMN.get(kind, "string"), "name": name, "required": True}
        for name, kind in list(kinds.items())[:MOST_COLUMNS]
    ]
    rows = len(dataset.labels)
    logged = entities.Dataset(
        name=(dataset.files[0] if len(dataset.files) == 1 else folder)[-500:],
        # MLflow keeps the first columns that it saw under a digest, and ours ignores their names.
        digest=f"{dataset.version}-{digest_of_value(columns)[:4]}",
        source_type="local",
        source=json.dumps({"uri": folder}),
        schema=json.dumps({"mlflow_colspec": columns}),
        profile=json.dumps({"num_rows": rows, "num_elements": rows * len(kinds)}),
    )
    return entities.DatasetInput(logged, [entities.InputTag("mlflow.data.context", "training")])


def signature_of(schema: Any) -> Any:
    """From the schema in a model.json of any format.

    It has no inputs, which MLflow would enforce: it would refuse whole numbers for doubles, and
    take reordered tensors in silence. The model checks its input itself.
    """
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    classes = schema["classes"]
    output = ClassOutput(classes) if classes else NumericOutput(1.0)
    row = np.ones((1, len(classes)), np.float32) if classes else np.ones((1, 3))
    example = output.columns(row, schema.get("label_type", "text"))
    outputs = [
        ColSpec(TYPE_OF_ARRAY.get(values.dtype.name, "string"), name)
        for name, values in example.items()
    ]
    outputs.append(ColSpec("long", "model_version", required=False))
    switches = [ParamSpec(name, "boolean", False) for name in ("force", "explain")]
    return ModelSignature(outputs=Schema(outputs), params=ParamSchema(switches))
