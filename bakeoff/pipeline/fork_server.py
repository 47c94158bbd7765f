"""The warm worker's own process. It has one thread, and never runs a stage or a user's code."""

import fcntl
import gc
import json
import os
import select
import signal
import socket
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import psutil

from bakeoff.config.process import exit_status_of
from bakeoff.pipeline import stages, warm_up
from bakeoff.pipeline.worker import is_own_user

PROCESS_NAME = "bakeoff-worker"
SECONDS_A_TICK = 0.05


class ForkServer:
    def __init__(
        self, listener: socket.socket, owner: psutil.Process, served: Sequence[str]
    ) -> None:
        self._listener, self._owner, self._served = listener, owner, served
        self._forks: dict[int, socket.socket] = {}
        self._steps: list[warm_up.Step] = []
        self._takes_ctrl_c = signal.signal(signal.SIGINT, signal.SIG_IGN) != signal.SIG_IGN
        Path("/proc/self/comm").write_text(PROCESS_NAME)
        # Whoever reads DVC's output waits until every holder of its pipe has closed it.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        for other in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2, listener.fileno()}:  # noqa: PTH208
            with suppress(OSError):
                os.dup2(nowhere, other, inheritable=False)

    def serve(self) -> NoReturn:
        signal.signal(signal.SIGALRM, self._tick)  # It also runs in the middle of a long import.
        signal.siginterrupt(signal.SIGALRM, False)
        signal.setitimer(signal.ITIMER_REAL, SECONDS_A_TICK, SECONDS_A_TICK)
        while True:
            if select.select([self._listener], [], [], 0 if self._steps else None)[0]:
                self._take(self._listener.accept()[0])
            else:
                self._steps.pop(0)()

    def _tick(self, *_: object) -> None:
        with suppress(psutil.NoSuchProcess):
            if self._owner.is_running() and self._owner.status() != psutil.STATUS_ZOMBIE:
                self._reap()
                return
        for fork in self._forks:
            os.kill(fork, signal.SIGKILL)
            os.waitpid(fork, 0)
        os._exit(0)

    def _reap(self) -> None:
        for fork in list(self._forks):
            ended, status = os.waitpid(fork, os.WNOHANG)
            if ended:
                with self._forks.pop(fork) as connection, suppress(OSError):
                    connection.send(b"%d" % os.waitstatus_to_exitcode(status))

    def _take(self, connection: socket.socket) -> None:
        """Every stage announces itself. One that this worker serves sends its streams too."""
        message, streams = (
            socket.recv_fds(connection, 1 << 16, 3)[:2] if is_own_user(connection) else (b"", [])
        )
        if not message:
            connection.close()
            return
        name, arguments, variables = json.loads(message)
        if streams:
            for step in warm_up.steps_for(name, arguments):
                step()
            gc.freeze()  # Or a collection in the fork would copy every page.
            if (fork := os.fork()) == 0:
                self._run_stage(connection, streams, name, arguments, variables)
            self._forks[fork] = connection
            for stream in streams:
                os.close(stream)
        else:
            connection.close()
        self._steps += warm_up.steps_ahead(name, self._served)

    def _run_stage(
        self,
        connection: socket.socket,
        streams: list[int],
        name: str,
        arguments: list[str],
        variables: Any,
    ) -> NoReturn:
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            if self._takes_ctrl_c:
                signal.signal(signal.SIGINT, _interrupt_once)
            for other in (self._listener, *self._forks.values()):
                other.close()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
                os.close(stream)
            sys.stdout.reconfigure(line_buffering=os.isatty(1))  # type: ignore[union-attr]
            sys.argv[:] = [f"stages/{name}.py", *arguments]
            os.environ.update({key: value for key, value in variables.items() if value})
            # When the script's end of the connection closes, the kernel sends SIGIO, which kills.
            signal.signal(signal.SIGIO, signal.SIG_DFL)
            fcntl.fcntl(connection, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(connection, fcntl.F_SETFL, os.O_ASYNC)
            connection.send(b"%d" % os.getpid())
            status = exit_status_of(lambda: getattr(stages, name)(*arguments))
        except SystemExit as ending:
            status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
            if isinstance(ending.code, str):
                print(ending.code, file=sys.stderr)
        except BrokenPipeError:  # The script ended while it waited.
            pass
        except BaseException:
            traceback.print_exc()
        finally:
            with suppress(OSError):  # Sent now, since freeing TensorFlow's memory takes a while.
                sys.stdout.flush()
                sys.stderr.flush()
                connection.send(b"%d" % (status % 256))
            os._exit(status)


def _interrupt_once(*_: object) -> None:
    """A terminal's Ctrl-C arrives twice: directly, and from the script."""
    signal.signal(signal.SIGINT, lambda *_: None)
    raise KeyboardInterrupt
