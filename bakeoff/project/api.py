"""The Python API, on which the command line rests. Each call imports only what it uses."""

import html
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from bakeoff.config import layout, process
from bakeoff.config.errors import UserError
from bakeoff.config.escaping import one_line

if TYPE_CHECKING:
    from pandas import DataFrame

    from bakeoff.params import Params
    from bakeoff.project.status import Status
    from bakeoff.promotion.decisions import Decision
    from bakeoff.serving.model import Model

Place = str | PathLike[str]
Column = str | int


class Project:
    """A folder with a params.yaml. Each method works in that folder for as long as it runs."""

    def __init__(self, folder: Place = ".") -> None:
        self.folder = Path(folder).expanduser().resolve()

    def run(self, jobs: int | None = 1, scheduler: str | None = None) -> Self:
        """`dvc repro`. With more `jobs`, or None for as many as suit the cores, `bakeoff repro`."""
        from bakeoff.pipeline.runner import reproduce

        with self._opened() as params:
            reproduce(params, jobs, scheduler)
        return self

    def leaderboard(self) -> "DataFrame":
        """The last run's variants, best first. `attrs` has the metric, summary and caveats."""
        import pandas as pd

        from bakeoff.training.results import load_leaderboard, row_seconds

        with self._opened():
            board = load_leaderboard()
            rows = [vars(x) | {"row_seconds": row_seconds(x.name)} for x in board.variants]
        table = pd.DataFrame(rows).set_index("name")
        table.attrs = {key: value for key, value in vars(board).items() if key != "variants"}
        return table

    def promote(
        self,
        variant: str | None = None,
        *,
        dry_run: bool = False,
        force: str | None = None,
        take_over: bool = False,
    ) -> "Decision":
        """Put the leader, or `variant`, to the gate. `force` is a reason to override the gate."""
        from bakeoff.pipeline.freshness import refusing_stale_results

        if force is not None and not (isinstance(force, str) and force.strip()):
            raise UserError(f"force: expected a reason, for the record; received {force!r}.")
        with self._opened() as params:
            if variant is not None:
                params.variant(variant)
            with refusing_stale_results(params):
                from bakeoff.promotion.promote import promote
                from bakeoff.tracking.store import load_mlflow

                load_mlflow()
            reason = _reason(force)
            return promote(
                params, variant=variant, dry_run=dry_run, forced_for=reason, take_over=take_over
            )

    def rollback(self, to: int | None = None, reason: str | None = None) -> "Decision":
        """Restore the champion before this one, or the earlier champion `to`."""
        from bakeoff.promotion.promote import rollback

        with self._opened() as params:
            return rollback(params, _reason(reason), to)

    def status(self) -> "Status":
        """What is live, what the gate would say of the leader, and what is out of date."""
        from bakeoff.project.status import status

        with self._opened() as params:
            return status(params)

    def history(self) -> "list[Decision]":
        """Every decision, oldest first."""
        from bakeoff.promotion.promote import history

        with self._opened() as params:
            return history(params)

    def predict(
        self,
        data: Any,
        variant: str | None = None,
        *,
        force: bool = False,
        decimal: str | None = None,
        explain: bool = False,
    ) -> "DataFrame":
        """The columns of `bakeoff predict`, for a path or for anything that a model takes."""
        import pandas as pd

        from bakeoff.data.reading.source import find_source
        from bakeoff.project.prediction.batches import predict_files
        from bakeoff.project.prediction.models import opened_model
        from bakeoff.project.prediction.unreadable import as_frame

        with opened_model(self.folder, variant) as (params, model):
            if not isinstance(data, str | PathLike):
                return model.predict_frame(data, force=force, explain=explain)
            source = find_source(Path(data).expanduser())
            batches = predict_files(model, source, params, decimal, force, explain=explain)
            frames = [as_frame(batch) for batch in batches]
        return pd.concat(frames, ignore_index=True)

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    def _repr_html_(self) -> str | None:
        """The report, in a frame that keeps its styles and the notebook's apart."""
        if not (report := self.folder / layout.REPORT).is_file():
            return None
        # Or a link within the page would lead to the notebook's own address.
        page = report.read_text("utf-8").replace('<a href="#', '<a href="about:srcdoc#')
        frame = 'sandbox title="bakeoff report" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(page)}"></iframe>'

    @contextmanager
    def _opened(self) -> Iterator["Params"]:
        from bakeoff.params import load_params

        process.go_offline()
        params = load_params(self.folder / layout.PARAMS)
        with chdir(self.folder):
            yield params


def init(
    folder: Place,
    data: "DataFrame | Place | None" = None,
    target: Column | None = None,
    *,
    task: Literal["classification", "regression"] | None = None,
    validation: "DataFrame | Place | None" = None,
    test: "DataFrame | Place | None" = None,
    example: str | None = None,
    **keys: Column | Sequence[Column] | None,
) -> Project:
    """Make a project, as `bakeoff init` does. `keys` are those of `data` in params.yaml."""
    from bakeoff.project.creation.create import create_project

    process.go_offline()
    given = {"target": target, "task": task, "validation": validation, "test": test, **keys}
    create_project(Path(folder).expanduser(), data, example, given)
    return Project(folder)


def load(source: Place = ".", variant: str | None = None) -> "Model":
    """A model with `predict`, `predict_frame` and `version`; for classes, `predict_proba` too.

    load()                  # the champion of the project in this folder
    load("cnn")             # one of its variants
    load("project", "cnn")  # a variant, or without one the champion, of another project
    load("models/cnn")      # a model's folder
    """
    from bakeoff.project.prediction.models import find_model

    return find_model(Path(source).expanduser(), variant)


def _reason(text: str | None) -> str | None:
    return text and one_line(text, most=400)
