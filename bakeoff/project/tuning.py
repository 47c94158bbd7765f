"""`bakeoff tune`: run a search, mirror it into MLflow, and keep its winner."""

from collections.abc import Callable, Iterator
from itertools import chain

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import digest_of_value
from bakeoff.config.process import note
from bakeoff.config.progress import progress
from bakeoff.params import Params
from bakeoff.pipeline.cache_keys import train_keys
from bakeoff.pipeline.runner import default_processes, prepare_data
from bakeoff.statistics.metric import Metric
from bakeoff.tasks.table import METRICS
from bakeoff.tracking.store import open_store
from bakeoff.training.embedding import embed_for_training
from bakeoff.training.executors import local
from bakeoff.training.executors.cluster import open_executor, require_dask
from bakeoff.training.search.space import Space, check_space_exportable, check_space_suits, space_of
from bakeoff.training.search.study import best_trial, run_trials
from bakeoff.training.search.trials import Trial, open_journal, read_trials, search_digest
from bakeoff.training.search.winner import add_winner
from bakeoff.training.trainer import load_workload


def tune(params: Params, name: str, count: int, workers: int | None, scheduler: str | None) -> str:
    """Gives the conclusion."""
    if blended := params.blended(name):
        raise UserError(f"{name} is a blend, with nothing to search. Tune {listed(blended)}.")
    space = space_of(params, name)
    if scheduler:
        require_dask()
    prepare_data()
    return conclude(params, name, space, search(params, name, count, workers, scheduler))


def search(
    params: Params, name: str, count: int, workers: int | None, scheduler: str | None = None
) -> list[Trial]:
    """Run or resume the search, on data stages that are up to date."""
    space, workload = space_of(params, name), local.drop_test_rows(load_workload(params))
    check_space_suits(name, space, workload.dataset.schema)
    digest = search_digest(params, space, workload, digest_of_value(train_keys(params)[name]))
    workers = min(workers or default_processes(params.threads), count)
    files = embed_for_training(workload, space.base, scheduler)
    pool = open_executor(local.WorkerState(workload), scheduler, workers, files)
    with open_journal(name, digest) as journal, pool as executor:
        check_space_exportable(name, space, executor)
        if earlier := len(read_trials(journal)):
            note(f"Resuming the search of {name} after {earlier} trials.")
        news = run_trials(params, space, count, executor, journal)
        with progress(f"tune {name}", count, start=earlier) as reach:
            _follow(params, name, space, digest, _counted(news, reach))
        trials = read_trials(journal)
    if len(trials) < count:
        note(f"The space has no settings beyond these {len(trials)}.")
    return trials


def _counted(news: Iterator[list[Trial]], reach: Callable[[float], None]) -> Iterator[list[Trial]]:
    done = 0
    for trials in news:
        reach(done := done + len(trials))
        yield trials


def _follow(
    params: Params, name: str, space: Space, digest: str, news: Iterator[list[Trial]]
) -> None:
    """Show each trial, and mirror it into MLflow."""
    earlier = next(news)  # The workers start while MLflow does.
    from bakeoff.tracking.searches import close_search_run, log_trial, open_search_run

    with open_store(params.name) as store:
        search_run = open_search_run(store, name, digest, params.metric, space)
        trials, whole, writing = [], False, False
        try:
            for trial in chain(earlier, chain.from_iterable(news)):
                trials.append(trial)
                writing = True
                log_trial(search_run, trial)
                writing = False
                leads = best_trial(params.metric, trials) is trial
                note(_line(METRICS[params.metric], space, trial, leads))
            whole = True
        finally:
            if not writing:  # A write that was cut off may still hold SQLite's lock.
                close_search_run(search_run, best_trial(params.metric, trials), whole)


def _line(metric: Metric, space: Space, trial: Trial, leads: bool) -> str:
    result = trial.result
    score = "" if result.score is None else metric.text(result.score)
    values = "  ".join(f"{key}={value}" for key, value in space.values(trial.draw).items())
    settings = values if trial.draw else "its own settings"
    return (
        f"trial {trial.number:>3}  {'best' if leads else result.status:<8} {score:>7}  {settings}"
    )


def conclude(params: Params, name: str, space: Space, trials: list[Trial]) -> str:
    """Write the winner into params.yaml, and say so."""
    if (best := best_trial(params.metric, trials)) is None:
        raise UserError(
            f"All {len(trials)} trials diverged. In {layout.PARAMS}, "
            f"give search.{name}.learning_rate a lower range."
        )
    metric = METRICS[params.metric]
    score = f"validation {metric.name} {metric.text(best.result.score or 0)}"
    runs = f"The trials are in the MLflow experiment {params.name}-search."
    if best.draw is None:
        return (
            f"None of {len(trials)} trials beat {name}'s own settings ({score}), "
            f"so {layout.PARAMS} is unchanged.\n{runs}"
        )
    own = next(trial.result.score for trial in trials if trial.draw is None)
    before = "diverged" if own is None else f"has {metric.text(own, best.result.score)}"
    tried = len(trials) + (space.base.tuned_trials or 0)
    winner = add_winner(name, space.settings(best.draw), tried)
    return (
        f"{winner} is in {layout.PARAMS}: trial {best.number}, with {score} ({name} {before}).\n"
        f"As the best of {tried} on the same rows, that score is optimistic.\n"
        f"{runs} To train and compare the winner: dvc repro"
    )
