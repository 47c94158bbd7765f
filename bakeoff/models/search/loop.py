"""Keep every worker busy with a trial until the search has as many as were asked for."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from bakeoff.config.params import Params
from bakeoff.models.executors.interface import Executor
from bakeoff.models.search.journal import Trial, append_trial, read_trials
from bakeoff.models.search.sampling import Sampler
from bakeoff.models.search.space import Draw, Space
from bakeoff.models.search.stopping import bars
from bakeoff.models.search.trial import Outcome, run_trial

SECONDS_BETWEEN_HEAD_COUNTS = 2  # A worker that joins gets a trial within this time.


def run_trials(
    params: Params, space: Space, count: int, executor: Executor, journal: Path
) -> Iterator[list[Trial]]:
    """Yields the journal's trials once work has begun, then the new ones as they end."""
    sampler, trials = Sampler(params, space), read_trials(journal)
    for trial in trials:
        sampler.tell(trial)
    waiting = sorted(set(range(1, count + 1)) - {trial.number for trial in trials})
    running: dict[Future[Outcome], tuple[int, Draw | None]] = {}
    news = list(trials)
    while True:
        for _ in range(min(len(waiting), executor.workers() - len(running))):
            number, draw = waiting.pop(0), None
            if number > 1 and (draw := sampler.ask(number)) is None:
                waiting.clear()
                break
            its_bars = {} if draw is None else bars(params.metric, trials)
            future = executor.submit(run_trial, params, space.variant(draw), its_bars)
            running[future] = number, draw
        yield news
        if not running and not waiting:
            return
        ended = wait(running, SECONDS_BETWEEN_HEAD_COUNTS, FIRST_COMPLETED).done
        news = [Trial(*running.pop(future), future.result()) for future in ended]
        for trial in news:
            append_trial(journal, trial)
            sampler.tell(trial)
        trials += news
