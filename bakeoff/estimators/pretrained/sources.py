"""Where a backbone's files come from: huggingface.co, or the user's own file or folder."""

from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.errors import UserError
from bakeoff.config.files import hash_file
from bakeoff.config.process import note

WEIGHTS, GRAPH = "model.safetensors", "model.onnx"
CONFIG, TOKENIZER, PREPROCESSOR = "config.json", "tokenizer.json", "preprocessor_config.json"

Files = dict[str, Path]  # By the names above.


@dataclass(frozen=True)
class Published:
    repository: str
    revision: str
    hashes: dict[str, str]  # SHA-256, by file.
    megabytes: int

    def __str__(self) -> str:
        return f"{self.repository} ({self.megabytes} MB)"


DEFAULTS = {
    "image": Published(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        {
            CONFIG: "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
            WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        },
        88,
    ),
    "text": Published(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        {
            CONFIG: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
            TOKENIZER: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
            WEIGHTS: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        },
        91,
    ),
}


def download(published: Published) -> Files:
    """Through Hugging Face's own cache, which all projects on a machine share."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    from bakeoff.config.progress import prepare_progress_bars

    repository, revision = published.repository, published.revision
    if not try_to_load_from_cache(repository, WEIGHTS, revision=revision):
        note(f"Downloading {published} from huggingface.co, once.")
    prepare_progress_bars()
    # Some set this to years, to mean no limit. The HTTP client overflows beyond 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
    files = {}
    for name, expected in published.hashes.items():
        try:
            files[name] = Path(hf_hub_download(repository, name, revision=revision, token=False))
        except Exception as error:  # Its HTTP client's errors share no base with its own.
            cause = " ".join(str(error.__cause__ or error).split())[:200].rstrip(".")
            raise UserError(
                f"{repository} could not be downloaded from huggingface.co: {cause}.\n"
                f"Run again with a network. Or fetch {', '.join(published.hashes)} from "
                f"https://huggingface.co/{repository} elsewhere, put them in a folder, and give "
                "the variant `backbone: FOLDER`. Or remove the `pretrained` variants from "
                "params.yaml: no other model needs a download."
            ) from None
        if hash_file(files[name]) != expected:
            raise UserError(
                f"{files[name].resolve()} is not the {name} of {repository} that bakeoff was "
                "tested with: its SHA-256 differs. Delete it, and run again."
            )
    return files


def local_files(path: Path) -> Files:
    """An ONNX file, or a folder laid out as on Hugging Face; and the files beside it."""
    if not path.exists():
        raise UserError(
            f"backbone: there is no file or folder {path}. To use a model from a hub, download "
            "its files into a folder first."
        )
    choices = [path / WEIGHTS, path / GRAPH, path / "onnx" / GRAPH] if path.is_dir() else [path]
    main = next((file for file in choices if file.is_file()), None)
    if main is None or main.suffix not in (".onnx", ".safetensors"):
        raise UserError(
            f"backbone: expected an .onnx file, or a folder with {WEIGHTS} or {GRAPH}; {path} is "
            "neither. Pickled weights (.bin, .pt) are never loaded: export them to ONNX."
        )
    files = {GRAPH if main.suffix == ".onnx" else WEIGHTS: main}
    folder = main.parent.parent if main.parent.name == "onnx" else main.parent
    names = CONFIG, TOKENIZER, PREPROCESSOR
    known = (place / name for place in (folder, main.parent) for name in names)
    files |= {file.name: file for file in known if file.is_file()}
    # A large graph keeps its weights in a file of its own, such as model.onnx_data.
    beside = (file for file in sorted(main.parent.iterdir()) if file.name.startswith(main.name))
    return files | {f"data {file.name}": file for file in beside if file != main}
