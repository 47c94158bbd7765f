"""Fit scalings, fill values and vocabularies on training rows. The runtime applies them."""

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import read_json, write_json
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.split import load_split
from bakeoff.inference import runtime
from bakeoff.inference.runtime import Array, Rows, Schema, State
from bakeoff.statistics.drift import drift_reference

LARGEST_VOCABULARY = 1000
DRIFT_ROWS = 20_000


def normalize_data() -> None:
    """Write the exported model's state and, with several folds, one for each fold."""
    dataset, split = load_dataset(), load_split()
    final = fit_state(dataset, split.train)
    if len(split.folds) > 1:
        for index, fold in enumerate(split.folds):
            state = fit_state(dataset, fold.train) | _input_layout(final)
            write_json(layout.NORMALIZED / f"fold-{index}.json", state, compact=True)
    sample = dataset.rows.take(split.train[:DRIFT_ROWS])
    numbers, codes, _ = drift_columns(dataset.schema, final, sample)
    final["drift"] = drift_reference(numbers, codes, final.get("slot_counts", []))
    write_json(layout.NORMALIZED / "final.json", final, compact=True)


def load_states(folds: int) -> tuple[State, list[State]]:
    """The exported model's state, and each fold's."""
    final = read_json(layout.NORMALIZED / "final.json")
    if folds == 1:
        return final, [final]
    return final, [read_json(layout.NORMALIZED / f"fold-{index}.json") for index in range(folds)]


def _input_layout(state: State) -> State:
    """The keys that shape a network. Folds share them, so that one traced graph serves all."""
    return {key: state[key] for key in ("white", "flagged", "slot_counts") if key in state}


def fit_state(dataset: Dataset, rows: Array) -> State:
    return _fit_images(dataset, rows) if dataset.schema.image else _fit_table(dataset, rows)


def _fit_images(dataset: Dataset, rows: Array) -> State:
    shape = dataset.schema.image
    assert shape
    step = max(1, runtime.CELLS_A_BATCH // dataset.rows.numbers.shape[1])
    total, squares, brightest, on_black = np.zeros(shape[2]), np.zeros(shape[2]), 1, 0
    ordered = np.sort(rows)
    for start in range(0, len(rows), step):
        pixels = dataset.rows.numbers[ordered[start : start + step]]
        for channel, values in enumerate(pixels.reshape(-1, shape[2]).T):
            total[channel] += values.sum(dtype=np.uint64)  # Exact, so row order cannot matter.
            squares[channel] += np.square(values, dtype=np.uint16).sum(dtype=np.uint64)
        brightest = max(brightest, int(pixels.max()))
        on_black += int(((runtime.borders(pixels, shape) <= 8).mean(axis=1) >= 0.4).sum())
    count = len(rows) * shape[0] * shape[1]
    return {
        "white": 255 if dataset.schema.image_files or brightest >= 128 else brightest,
        "mean": (total / count).tolist(),
        "variance": np.maximum(squares / count - (total / count) ** 2, 1).tolist(),
        "black_background": shape[2] == 1 and on_black >= 0.99 * len(rows),
    }


def _fit_table(dataset: Dataset, rows: Array) -> State:
    schema, labels = dataset.schema, dataset.labels[rows]
    state: State = {key: [] for key in ("fill", "flagged", "magnitudes", "gap_shares")}
    scalings: State = {
        form: {"centre": [], "factor": []} for form in ("unit", "standard", "robust")
    }
    given = dataset.rows.numbers.shape[1]
    for index, column in enumerate(runtime.with_date_parts(schema, dataset.rows.numbers).T):
        values = np.sort(column[rows]).astype(np.float64)
        values = values[~np.isnan(values)]
        if index < given:
            state["magnitudes"].append(runtime.magnitudes(values))
            state["gap_shares"].append(1 - len(values) / len(rows))
            state["flagged"] += [index] if len(values) < len(rows) else []
        values = values if len(values) else np.zeros(1)
        least, lower, median, upper, greatest = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        state["fill"].append(median)
        for form, centre, spread in (
            ("unit", least, greatest - least),
            ("standard", values.mean(), values.std()),
            ("robust", median, upper - lower or min((greatest - least) / 2, 4 * values.std())),
        ):
            scalings[form]["centre"].append(centre)
            # A column that was constant taught the model nothing, so it stays silent.
            scalings[form]["factor"].append(1 / spread if greatest > least else 0.0)
    state["vocabularies"] = []
    for levels, column in zip(dataset.rows.levels, dataset.rows.codes.T, strict=True):
        codes = column[rows]
        state["gap_shares"].append(float(np.mean(codes == 0)))
        state["vocabularies"].append([levels[code] for code in _vocabulary(codes, labels)])
    state["slot_counts"] = [len(vocabulary) + 1 for vocabulary in state["vocabularies"]]
    return state | {"scalings": scalings}


def _vocabulary(codes: Array, labels: Array) -> Array:
    """The commonest levels, ordered so that neighbours have like classes and trees can cut them."""
    counts = np.bincount(codes)
    kept = np.argsort(-counts, kind="stable")[:LARGEST_VOCABULARY]
    kept = kept[counts[kept] >= 2]  # Levels seen once share the slot of unseen ones, and train it.
    if len(kept) < 3:
        return kept
    classes = int(labels.max()) + 1
    position = np.full(len(counts), len(kept))
    position[kept] = np.arange(len(kept))
    mix = np.bincount(position[codes] * classes + labels, minlength=(len(kept) + 1) * classes)
    mix = mix.reshape(-1, classes)[:-1]
    usual = np.bincount(labels) / len(labels)
    lean = (mix + 20 * usual) / (counts[kept, None] + 20) - usual  # Small levels lean little.
    axis = np.linalg.svd(lean * np.sqrt(counts[kept, None]), full_matrices=False)[2][0]
    axis *= np.sign(axis[np.argmax(np.abs(axis).round(9))])
    return np.asarray(kept[np.argsort((lean @ axis).round(9), kind="stable")])


def drift_columns(schema: Schema, state: State, rows: Rows) -> tuple[Array, Array, list[str]]:
    """The numbers and categories on which a batch is compared with training, and their names."""
    if not schema.image:
        names = schema.named("number", "date", "category")
        return rows.numbers, runtime.slots(state, rows), names
    summaries = [np.empty((0, 2), np.float32)]
    for batch in rows.batches():
        pixels = rows.numbers[batch].astype(np.float32)
        summaries.append(np.stack([pixels.mean(axis=1), pixels.std(axis=1)], axis=1))
    return np.concatenate(summaries), rows.codes, ["brightness", "contrast"]
