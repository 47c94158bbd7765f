"""The normalize stage: fit the encoder on training rows."""

from bakeoff.config import layout
from bakeoff.config.files import mark_generated, read_stage_file, write_typed
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.split import load_split
from bakeoff.serving.cells import Array
from bakeoff.serving.encoder import Encoder
from bakeoff.tasks.table import task_of


def normalize_data() -> None:
    """Write the exported model's encoder and, with several folds, one for each fold."""
    dataset, split = load_dataset(), load_split()
    mark_generated(layout.NORMALIZED)
    final = fit_encoder(dataset, split.train)
    if len(split.folds) > 1:
        for index, fold in enumerate(split.folds):
            encoder = fit_encoder(dataset, fold.train).shaped_like(final)
            write_typed(layout.NORMALIZED / f"fold-{index}.json", encoder, compact=True)
    final = final.with_drift_reference(
        dataset.schema, dataset.rows, split.train, dataset.units[split.train]
    )
    write_typed(layout.NORMALIZED / "final.json", final, compact=True)


def fit_encoder(dataset: Dataset, rows: Array) -> Encoder:
    labels = task_of(dataset.schema).strata(dataset.targets[rows])
    return Encoder.fit(dataset.schema, dataset.rows, rows, labels)


def load_encoders(folds: int) -> tuple[Encoder, list[Encoder]]:
    """The exported model's encoder, and each fold's."""
    names = ["final", *(f"fold-{index}" for index in range(folds) if folds > 1)]
    paths = [layout.NORMALIZED / f"{name}.json" for name in names]
    final, *others = (Encoder.from_json(read_stage_file(path)) for path in paths)
    return final, others or [final]
