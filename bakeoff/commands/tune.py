"""`bakeoff tune`."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain

from bakeoff.commands.parallel import (
    DATA_STAGE,
    default_processes,
    dvc,
    positive,
    treat_signals_as_ctrl_c,
)
from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.params import Params, load_params
from bakeoff.config.process import note
from bakeoff.models.executors.blind import without_test_rows
from bakeoff.models.executors.cluster import on_cluster, require_dask
from bakeoff.models.executors.interface import Bench, Executor, in_this_process
from bakeoff.models.executors.processes import in_processes
from bakeoff.models.fitting import Workload, load_workload
from bakeoff.models.search.journal import Trial, open_journal, read_trials, search_digest
from bakeoff.models.search.loop import run_trials
from bakeoff.models.search.space import Space, check_space_suits, space_of
from bakeoff.models.search.stopping import best_trial
from bakeoff.models.search.winner import add_winner
from bakeoff.tracking.store import import_mlflow, open_store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("variant", metavar="VARIANT", help="its settings are the first trial")
    parser.add_argument(
        "--trials",
        type=positive,
        default=30,
        metavar="N",
        help="in all, counting those of a search that is resumed (default: 30)",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=positive, metavar="W", help="local processes (default: by cores)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run trials on this Dask cluster")


def run(arguments: argparse.Namespace) -> None:
    params, name = load_params(), arguments.variant
    space = space_of(params, name)
    if arguments.scheduler:
        require_dask()
    treat_signals_as_ctrl_c()
    dvc("repro", DATA_STAGE, stdout=sys.stderr)
    trials = search(params, name, arguments.trials, arguments.workers, arguments.scheduler)
    print(conclude(params, name, space, trials))


def search(
    params: Params, name: str, count: int, workers: int | None, scheduler: str | None = None
) -> list[Trial]:
    """Run or resume the search, on data stages that are up to date."""
    space, workload = space_of(params, name), without_test_rows(load_workload(params.threads))
    check_space_suits(name, space, workload.dataset.schema)
    digest = search_digest(params, space, workload)
    workers = min(workers or default_processes(params.threads), count)
    with open_journal(name, digest) as journal, _executor(workload, workers, scheduler) as executor:
        if earlier := len(read_trials(journal)):
            note(f"Resuming the search of {name} after {earlier} trials.")
        _follow(params, name, space, digest, run_trials(params, space, count, executor, journal))
        trials = read_trials(journal)
    if len(trials) < count:
        note(f"The space has no settings beyond these {len(trials)}.")
    return trials


def _executor(
    workload: Workload, workers: int, scheduler: str | None
) -> AbstractContextManager[Executor]:
    if scheduler:
        return on_cluster(workload, scheduler)
    if workers > 1:
        return in_processes(workload, workers)
    return nullcontext(in_this_process(Bench(workload)))


def _follow(
    params: Params, name: str, space: Space, digest: str, news: Iterator[list[Trial]]
) -> None:
    """Show each trial, and mirror it into MLflow."""
    earlier = next(news)  # The workers start while MLflow does.
    import_mlflow()
    from bakeoff.tracking.trials import close_search_run, log_trial, open_search_run

    with open_store(params.name) as store:
        search_run = open_search_run(store, name, digest, params.metric, space)
        trials, whole, writing = [], False, False
        try:
            for trial in chain(earlier, chain.from_iterable(news)):
                trials.append(trial)
                writing = True
                log_trial(search_run, trial)
                writing = False
                note(_line(space, trial, best_trial(params.metric, trials) is trial))
            whole = True
        finally:
            if not writing:  # A write that was cut off may still hold SQLite's lock.
                close_search_run(search_run, best_trial(params.metric, trials), whole)


def _line(space: Space, trial: Trial, leads: bool) -> str:
    outcome = trial.outcome
    score = "" if outcome.score is None else f"{outcome.score:.4f}"
    values = "  ".join(f"{key}={value}" for key, value in space.values(trial.draw).items())
    settings = values if trial.draw else "its own settings"
    return (
        f"trial {trial.number:>3}  {'best' if leads else outcome.status:<8} {score:>7}  {settings}"
    )


def conclude(params: Params, name: str, space: Space, trials: list[Trial]) -> str:
    """Write the winner into params.yaml, and say so."""
    if (best := best_trial(params.metric, trials)) is None:
        raise UserError(
            f"All {len(trials)} trials diverged. In {layout.PARAMS}, "
            f"give search.{name}.learning_rate a lower range."
        )
    score = f"validation {params.metric} {best.outcome.score:.4f}"
    runs = f"The trials are in the MLflow experiment {params.name}-search."
    if best.draw is None:
        return (
            f"None of {len(trials)} trials beat {name}'s own settings ({score}), "
            f"so {layout.PARAMS} is unchanged.\n{runs}"
        )
    own = next(trial.outcome.score for trial in trials if trial.draw is None)
    before = "diverged" if own is None else f"has {own:.4f}"
    tried = len(trials) + (space.base.tuned_trials or 0)
    winner = add_winner(name, space.settings(best.draw), tried)
    return (
        f"{winner} is in {layout.PARAMS}: trial {best.number}, with {score} ({name} {before}).\n"
        f"As the best of {tried} on the same rows, that score is optimistic.\n"
        f"{runs} To train and compare the winner: dvc repro"
    )
