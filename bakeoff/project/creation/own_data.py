"""A project from a user's own files. They are read and split once before anything is written."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError, counted, listed
from bakeoff.config.process import note
from bakeoff.config.sections import DataParams, GateParams, SplitParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.idx import labels_file
from bakeoff.data.reading.source import Source, find_source, partition_folders
from bakeoff.data.reading.strays import stray_notes
from bakeoff.data.split import TOO_FEW_ROWS, Split, make_split
from bakeoff.data.units import independent_units
from bakeoff.data.validation.inspection import describe_rows, inspect_data
from bakeoff.estimators.pretrained.settings import embedded_kinds
from bakeoff.estimators.pretrained.sources import DEFAULTS
from bakeoff.project.creation import choices, drafts, writing
from bakeoff.project.creation.picture_tables import copies_with_pictures, with_labelling_tables
from bakeoff.project.creation.survey import surveyed
from bakeoff.project.creation.task import settle_task
from bakeoff.project.template import README, template_files
from bakeoff.promotion.gate import fewest_decisive_rows
from bakeoff.statistics.spending import error_to_spend
from bakeoff.tasks.goal import settle_goal
from bakeoff.tasks.table import METRICS


def project_from_data(root: Path, data: DataParams) -> None:
    files: writing.Files = dict(template_files(writing.place_in_repository(root)))
    writing.refuse_clashes(root, [layout.PARAMS, layout.CONTRACT, Path("README.md"), *files])
    data = with_labelling_tables(data)
    source = find_source(data.train)
    other_task = None
    try:
        data, reasons = surveyed(data, source)
        data, other_task = settle_task(data, source)
        inspection = inspect_data(data, drafting=True)
        dataset = inspection.dataset
        _refuse_unlearnable(dataset, data)
        split_keys, split = _workable_split(dataset)
        classes, sizes = dataset.schema.classes, dataset.class_counts(split.train)
        metric = choices.choose_metric(dataset, split)
        positive = settle_goal(metric, data.positive, {}, classes, sizes).positive
    except UserError as error:
        lines = [str(error)]
        if "data." in str(error).replace(data.train, ""):
            lines.append("For `bakeoff init`, give data.KEY as --KEY; in Python, as KEY=.")
        if other_task and (f"column {data.target!r}" if data.task else TOO_FEW_ROWS) in str(error):
            lines.append(other_task)
        raise UserError("\n".join(lines)) from None

    folder, pictures = writing.data_folder(root), source.form == "pictures"
    in_folders = pictures or bool(partition_folders(source.files[0]))
    held_out = {key: path for key, path in data.paths.items() if key != "train"}
    if dataset.schema.named("image"):
        copies, patterns = copies_with_pictures(data, dataset.schema, folder)
        files |= copies
    else:
        patterns = {"train": "train" if in_folders else "*"}
        files |= _copies(source, folder / "train" if in_folders else folder)
        for key, path in held_out.items():
            patterns[key] = key if pictures else f"{key}/*"
            files |= _copies(find_source(path), folder / key)

    def written(name: str) -> int | str:
        return int(name) if dataset.schema.headerless else name

    chosen = {key: written(choice.column) for key, choice in inspection.chosen.items()}
    if dataset.groups is not None and not (dataset.groups.all() or pictures):
        del chosen["group"]  # Once named, it must be filled in. `validate` finds it again.
    ignore = [*data.ignore, *map(written, inspection.left_out)]
    settled = {
        **chosen,
        "folder": folder.as_posix(),
        **patterns,
        "delimiter": dataset.schema.delimiter,
        "encoding": data.encoding or inspection.encoding,
        "image": dataset.schema.image,
        "positive": None if positive is None else classes[positive],
        "ignore": [name for name in ignore if name not in chosen.values()],
    }
    data, reasons = data.model_copy(update=settled), reasons | inspection.left_out
    reasons = {name: why for name, why in reasons.items() if written(name) in data.ignore}
    why_chosen = {key: choice.why for key, choice in inspection.chosen.items()}
    name = drafts.project_name(root)
    variants = choices.choose_variants(dataset)
    texts = {
        layout.PARAMS: drafts.params_text(
            name, data, reasons, why_chosen, split_keys, metric, variants
        ),
        layout.CONTRACT: drafts.draft_contract(dataset),
        Path("README.md"): README.format(name=name, folder=data.folder),
    }
    with writing.new_project(
        root, files | {path: text.encode() for path, text in texts.items()}, folder
    ):
        _tell(dataset, other_task, reasons)
        for sentence in stray_notes(inspection.unreadable):
            note(sentence)
        for key, choice in inspection.chosen.items():
            note(choice.sentence(key))
        if "pretrained" in variants:
            weights = " and ".join(str(DEFAULTS[kind]) for kind in embedded_kinds(dataset.schema))
            note(
                f"The variant `pretrained` will download {weights} from huggingface.co, once. "
                "Nothing else uses the network, and no data is sent."
            )
        _warn_of_too_few_test_rows(dataset, split, metric)


def _refuse_unlearnable(dataset: Dataset, data: DataParams) -> None:
    """Faults that would otherwise be written into the contract as if they were the rule."""
    classes = dataset.schema.classes
    if "" in classes:
        rows = np.flatnonzero(dataset.labels == classes.index(""))
        place = describe_rows(dataset, data.folder, rows, dataset.schema.target)
        raise UserError(f"{place}: the label is missing. Fill it in, or remove the row or image.")
    if len(classes) == 1:
        raise UserError(f"{data.train} has only the class {classes[0]!r}; expected two or more.")


def _workable_split(dataset: Dataset) -> tuple[dict[str, Any], Split]:
    *preferred, last = choices.choose_splits(dataset)
    for keys in preferred:
        try:
            return keys, make_split(dataset, SplitParams(**keys))[0]
        except UserError:
            continue
    return last, make_split(dataset, SplitParams(**last))[0]


def _copies(source: Source, folder: Path) -> writing.Files:
    """Where each file goes. Files of one name get their folders' names before it."""
    files = source.files
    if source.form == "idx":
        files = files + [labels for file in files if (labels := labels_file(file))]
    inner = source.labels or ["/".join(partition_folders(file)) for file in files]
    if source.subfolders:  # They may be the groups.
        inner = [f"{label}/{sub}" for label, sub in zip(inner, source.subfolders, strict=True)]
    pairs = list(zip(inner, files, strict=True))
    counts = Counter((label, file.name) for label, file in pairs)
    common = os.path.commonpath({file.parent.absolute() for file in files})
    copies: writing.Files = {}
    for label, file in pairs:
        unique = counts[label, file.name] == 1
        name = file.name if unique else "--".join(file.absolute().relative_to(common).parts)
        copies[folder / label / name] = file
    return copies


def _tell(dataset: Dataset, other_task: str | None, reasons: dict[str, str]) -> None:
    schema = dataset.schema
    note(f"{_describe_size(dataset)}. {_describe_target(dataset)}.")
    if other_task:
        note(other_task)
    for name in schema.named("image"):
        note(f"Column {name!r} names image files. Models learn from the images, not their names.")
    for name, why in list(reasons.items())[:10]:
        note(f"Left out {name!r}: {why}.")


def _describe_size(dataset: Dataset) -> str:
    schema, count = dataset.schema, len(dataset.rows)
    if choices.are_photographs(dataset):  # `schema.image` is not the size that their model reads.
        return counted(count, "photograph")
    if schema.image:
        return f"{count:,} rows, images of shape {schema.image}"
    return f"{count:,} rows, {counted(len(schema.columns), 'feature')}"


def _describe_target(dataset: Dataset) -> str:
    target, values = dataset.schema.target, dataset.values
    if values is None:
        label = f"Column {target!r} has the classes" if target else "The classes are"
        return f"{label} {listed(dataset.schema.classes, 10)}"
    subject = f"Column {target!r}" if target else "The target"
    ends = f"from {values.min():,.10g} to {values.max():,.10g}"
    return f"{subject} is a quantity, {ends}, so the task is regression"


def _warn_of_too_few_test_rows(dataset: Dataset, split: Split, metric: str) -> None:
    units = independent_units(dataset, split.test)
    count, what = (len(split.test), "rows") if units is None else (len(set(units)), "units")
    error = error_to_spend(GateParams().confidence, 0)
    if count < (fewest := fewest_decisive_rows(METRICS[metric], error)):
        note(
            f"The test set is too small for `bakeoff promote` ever to prove a win: it needs "
            f"{fewest} {what} and has {count}. Add data; gate.margin accepts a model that is no "
            "worse, which takes less evidence than a win."
        )
