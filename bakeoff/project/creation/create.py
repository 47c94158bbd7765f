"""From the arguments of `init` to a project: of an example, of files, or of a DataFrame."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bakeoff.config.errors import UserError
from bakeoff.data.reading.batch import refuse_repeated_names
from bakeoff.params import parse_params
from bakeoff.project.creation.example_projects import project_from_example
from bakeoff.project.creation.own_data import project_from_data
from bakeoff.project.creation.split_folders import with_split_folders
from bakeoff.project.creation.writing import clear_interrupted_init

KEPT_TYPES = ("floating", "mixed-integer-float", "integer", "decimal", "boolean", "timedelta")


def create_project(root: Path, data: Any, example: str | None, keys: Mapping[str, object]) -> None:
    """`keys` are those of `data` in params.yaml; None leaves one unset."""
    given = {key: value for key, value in keys.items() if value is not None}
    clear_interrupted_init(root)
    if example:
        if given:
            raise UserError(f"--{min(given)} does not go with --example, which has its own.")
        project_from_example(root, example, data)
        return
    if data is None:
        raise UserError("Give --data PATH for your own data, or --example NAME.")
    if own := given.keys() & {"folder", "train"}:
        raise UserError(f"init sets data.{min(own)} itself. Give the rows as `data`.")
    if isinstance(classes := given.get("classes"), list | tuple):
        given["classes"] = list(map(str, classes))
    with TemporaryDirectory() as scratch:
        given |= {"folder": ".", "train": _path_of(data, Path(scratch, "data.parquet"))}
        for key in given.keys() & {"validation", "test"}:
            given[key] = _path_of(given[key], Path(scratch, f"{key}.parquet"))
        draft = {"name": "draft", "data": given, "variants": {"draft": {"model": "mlp"}}}
        try:
            project_from_data(root, with_split_folders(parse_params(draft, "init").data))
        except UserError as error:
            named = re.sub(
                rf"{re.escape(scratch)}.(\w+)\.parquet", r"the DataFrame `\1`", str(error)
            )
            raise UserError(named) from None


def _path_of(data: Any, file: Path) -> str:
    """A DataFrame is saved as Parquet, with each value as a model will later parse it."""
    if isinstance(data, str | os.PathLike):
        return str(Path(data).expanduser())
    if not hasattr(data, "to_parquet"):
        raise UserError(f"Expected a path or a pandas DataFrame; received {type(data).__name__}.")
    from pandas.api.types import infer_dtype

    named = [name for name in data.index.names if name is not None and name not in data.columns]
    table = data.reset_index(named) if named else data
    table = table.set_axis([str(name) for name in table.columns], axis=1)
    refuse_repeated_names(Path("The DataFrame"), table.columns, list(table.columns))
    for name in [name for name, dtype in table.dtypes.items() if dtype.kind not in "biufmM"]:
        cells = table[name].astype(object)
        # Parquet would refuse mixed types, and store intervals and periods as they are never shown.
        if table[name].dtype == "category":
            table[name] = cells.astype("str").astype("category")
        elif infer_dtype(cells) not in KEPT_TYPES:
            table[name] = cells.astype("str")
    table.to_parquet(file, index=False)
    return str(file)
