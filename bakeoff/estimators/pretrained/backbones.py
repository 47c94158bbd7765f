"""From a backbone's source files to the graph and the settings that a model is served with."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import (
    digest_of_files,
    digest_of_value,
    hash_file,
    json_bytes,
    read_json,
    replace_file,
)
from bakeoff.estimators.embedding_cache import backbone_folder
from bakeoff.estimators.pretrained import sources
from bakeoff.estimators.pretrained.sources import CONFIG, GRAPH, PREPROCESSOR, TOKENIZER, WEIGHTS
from bakeoff.serving.embedding import Backbone, Embedder
from bakeoff.serving.pictures import Picture
from bakeoff.serving.session import open_session

DINOV2_SIDE, USUAL_SIDE = 140, 224
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
POOLED_OUTPUTS = ("sentence_embedding", "image_embeds", "text_embeds")


def prepare_backbones(
    paths: list[str], kinds: list[str], side: int | None, int8: bool, crop: float | None, bits: int
) -> dict[str, Backbone]:
    """One for each kind of column, by the name of the input that it feeds."""
    found: dict[str, Backbone] = {}
    for path in map(Path, paths):
        files = sources.local_files(path)
        hashes = {name: hash_file(file) for name, file in files.items()}
        backbone = _prepared(path.name, hashes, files.copy, side, int8)
        if backbone.kind not in kinds or backbone.kind in found:
            lack = "has one already" if backbone.kind in found else "has no such column"
            raise UserError(f"backbone: {path} reads the type {backbone.kind}, which {lack}.")
        found[backbone.kind] = backbone
    for kind in set(kinds).difference(found):
        own = sources.DEFAULTS[kind]
        fetch = partial(sources.download, own)
        found[kind] = _prepared(own.repository, own.hashes, fetch, side, int8)
    if "image" in found:
        found["image"] = replace(found["image"], crop=crop, bits=bits)
    return {f"{kind}_{digest_of_value(found[kind])[:12]}": found[kind] for kind in kinds}


def _prepared(
    title: str,
    hashes: dict[str, str],
    fetch: Callable[[], sources.Files],
    side: int | None,
    int8: bool,
) -> Backbone:
    """Built once for a project."""
    code = digest_of_files(Path(__file__).parent.glob("*.py"))
    record = backbone_folder() / f"{digest_of_value([title, hashes, side, int8, code])}.built"
    if record.is_file():
        backbone = Backbone(**read_json(record))
        if all(_is_whole(backbone_folder() / name) for name in backbone.files):
            return backbone
    files = fetch()
    try:
        backbone = _build(title, files, side, int8)
    except OSError, UserError:
        raise
    except Exception as error:  # Four libraries read these files, each with errors of its own.
        raise UserError(
            f"The backbone {title} cannot be used: {type(error).__name__}: {str(error)[:400]}"
        ) from None
    replace_file(record, json_bytes(asdict(backbone)))
    return backbone


def _build(title: str, files: sources.Files, side: int | None, int8: bool) -> Backbone:
    import onnx
    from PIL import Image

    model = onnx.load(files[GRAPH]) if GRAPH in files else _converted(title, files, side, int8)
    graph = model.SerializeToString(deterministic=True)
    session = open_session(graph, threads=1)
    inputs = {given.name: given.shape for given in session.get_inputs()}
    outputs = [own.name for own in session.get_outputs()]
    output = next((name for name in outputs if name in POOLED_OUTPUTS), outputs[0])
    backbone = Backbone("text", title, _stored(graph, ".onnx"), output)
    if "input_ids" in inputs:
        if TOKENIZER not in files:
            raise UserError(f"The backbone {title} reads text, and needs a {TOKENIZER} beside it.")
        backbone = replace(backbone, tokenizer=_stored(files[TOKENIZER].read_bytes(), ".json"))
        trial = "a"
    elif [len(shape) for shape in inputs.values()] == [4]:
        backbone = _for_images(backbone, next(iter(inputs.values())), files, side)
        trial = Picture.of(Image.new("RGB", (8, 8)))
    else:
        raise UserError(
            f"The backbone {title} takes {listed(inputs)}. Expected `input_ids`, or one input of "
            "RGB images with four axes."
        )
    return replace(backbone, width=Embedder(backbone, backbone_folder())([trial]).shape[1])


def _for_images(
    backbone: Backbone, shape: list[Any], files: sources.Files, side: int | None
) -> Backbone:
    channels_last = shape[1] != 3 and shape[3] == 3
    own = shape[1:3] if channels_last else shape[2:]
    size = [length if isinstance(length, int) else side or USUAL_SIDE for length in own]
    if side and GRAPH in files and size != [side, side]:
        raise UserError(f"The backbone {backbone.title} takes only {size}. Unset `image_size`.")
    terms: Any = IMAGENET | (read_json(files[PREPROCESSOR]) if PREPROCESSOR in files else {})
    mean, deviation = (terms[key] for key in IMAGENET)
    if not terms.get("do_normalize", True):
        mean, deviation = 0, 1
    white = 255 if terms.get("do_rescale", True) else 1
    mean, deviation = ((np.ones(3) * white * each).tolist() for each in (mean, deviation))
    return replace(
        backbone,
        kind="image",
        size=size,
        channels_last=channels_last,
        mean=mean,
        deviation=deviation,
    )


def _converted(title: str, files: sources.Files, side: int | None, int8: bool) -> Any:
    from safetensors.numpy import load_file

    from bakeoff.estimators.pretrained.transformers import Transformer, bert, dinov2

    config = read_json(files[CONFIG]) if CONFIG in files else {}
    family = config.get("model_type")
    is_plain = config.get("position_embedding_type", "absolute") == "absolute"
    is_plain &= config.get("hidden_act") == "gelu" and not config.get("use_swiglu_ffn")
    if family not in ("bert", "dinov2") or not is_plain:
        raise UserError(
            f"The backbone {title} has safetensors, which are read for plain BERT and DINOv2 "
            f"with a {CONFIG}; its type is {family!r}. Export it to ONNX, and name that file."
        )
    weights = {
        name.removeprefix(f"{family}.").replace(".gamma", ".weight").replace(".beta", ".bias"): (
            values.astype(np.float32, copy=False)
        )
        for name, values in load_file(files[WEIGHTS]).items()
    }
    net = Transformer(config, weights, int8)
    return bert(net) if family == "bert" else dinov2(net, side or DINOV2_SIDE)


def _stored(content: bytes, suffix: str) -> str:
    path = backbone_folder() / (hashlib.sha256(content).hexdigest() + suffix)
    if not _is_whole(path):
        replace_file(path, content)
    return path.name


def _is_whole(path: Path) -> bool:
    return path.is_file() and hash_file(path) == path.stem
