"""Projects from examples/, with their data written offline."""

import io
import re
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.config.layout import EXAMPLES
from bakeoff.config.process import usable_cores
from bakeoff.config.sections import DataParams
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import find_source
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.params import load_params
from bakeoff.project.creation.drafts import draft_contract
from bakeoff.project.creation.own_data import project_from_data
from bakeoff.project.creation.writing import Files, new_project, place_in_repository, refuse_clashes
from bakeoff.project.template import files_under, template_files, template_root
from bakeoff.serving.cells import Array

KAGGLE_ROWS = 42_000


def project_from_example(root: Path, name: str, mnist: str | None) -> None:
    if name not in EXAMPLES:
        raise UserError(f"There is no example {name!r}. {did_you_mean(name, EXAMPLES)}")
    example = template_root() / "examples" / name
    if mnist and not name.startswith("mnist"):
        raise UserError(f"The example {name} brings its own data, so --data does not go with it.")
    if name == "penguins":
        table = str(example / "penguins-raw.csv")
        project_from_data(root, DataParams(folder=".", train=table, target="Species"))
        return
    params = (example / layout.PARAMS).read_text("utf-8")
    files: Files = {
        layout.PARAMS: re.sub(r"threads: \d+", f"threads: {usable_cores()}", params).encode(),
        Path("README.md"): example / "README.md",
        **template_files(place_in_repository(root)),
    }
    refuse_clashes(root, [layout.CONTRACT, *files])
    data = load_params(example / layout.PARAMS).data
    folder = Path(data.folder)
    files |= {folder / path: content for path, content in _data(example, mnist).items()}
    with new_project(root, files, folder, later=[layout.CONTRACT]):
        dataset = inspect_data(data.model_copy(update={"folder": str(root / folder)})).dataset
        (root / layout.CONTRACT).write_bytes(draft_contract(dataset).encode())


def _data(example: Path, mnist: str | None) -> Files:
    idx = Path(mnist) if mnist else template_root() / "data/raw/mnist"
    match example.name:
        case "mnist-csv":
            return {Path("train.csv"): _pixel_csv(*_digits(idx, "train"))}
        case "mnist-png":
            training = _pictures("training", *_digits(idx, "train"))
            return training | _pictures("testing", *_digits(idx, "t10k"))
        case "iris":
            return {Path("iris.csv"): _iris_csv()}
        case "diabetes":
            return {Path("diabetes.csv"): _diabetes_csv()}
    return {file.relative_to(example / "data"): file for file in files_under(example / "data")}


def _digits(folder: Path, part: str) -> tuple[Array, list[str]]:
    found = sorted(folder.glob(f"{part}-images*"))
    batches = list(read_batches(find_source(found[0]))) if found else []
    if not batches or batches[0].labels is None:
        raise UserError(
            f"This example is written from MNIST, but {folder} lacks {part}-images-idx3-ubyte.gz "
            "or its labels. Give the folder of the four IDX files as --data: a clone of bakeoff "
            "has them in data/raw/mnist."
        )
    pixels = np.concatenate([batch.pixels for batch in batches if batch.pixels is not None])
    return pixels[..., 0], [label for batch in batches for label in batch.labels or ()]


def _pixel_csv(pixels: Array, labels: list[str]) -> bytes:
    import pyarrow as pa
    import pyarrow.csv

    columns = pixels.reshape(len(pixels), -1)[:KAGGLE_ROWS].T.copy()
    named = {f"pixel{index}": column for index, column in enumerate(columns)}
    text = io.BytesIO()
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.table({"label": labels[:KAGGLE_ROWS], **named}), text, options)
    return text.getvalue()


def _pictures(folder: str, pixels: Array, labels: list[str]) -> Files:
    from PIL import Image

    files: Files = {}
    for index, (image, label) in enumerate(zip(pixels, labels, strict=True)):
        Image.fromarray(image).save(png := io.BytesIO(), "PNG", compress_level=1)
        files[Path(folder, label, f"{index}.png")] = png.getvalue()
    return files


def _iris_csv() -> bytes:
    from sklearn.datasets import load_iris

    iris = load_iris()
    lines = ["sepal_length,sepal_width,petal_length,petal_width,species"]
    for values, label in zip(iris.data[50:], iris.target[50:], strict=True):
        lines.append(",".join([*map(str, values), iris.target_names[label]]))
    return "\n".join([*lines, ""]).encode()


def _diabetes_csv() -> bytes:
    from sklearn.datasets import load_diabetes

    table = load_diabetes(scaled=False, as_frame=True).frame
    table = table.rename(columns={"target": "progression"})
    return str(table.to_csv(index=False, float_format="%g", lineterminator="\n")).encode()
