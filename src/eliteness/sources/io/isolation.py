"""Running another library's parser in a process of its own.

A few bytes of PDF, Word, Parquet or HTML can ask for any amount of memory or time, and native code cannot be stopped
from inside. So the parser's process is watched, and is killed if it passes a limit that grows with the file's size.
"""

import atexit
import gc
import io
import os
import pickle
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeVar, cast

from eliteness.errors import InputError
from eliteness.sources.errors import Skip, wrap_io_errors, wrap_parser_errors
from eliteness.sources.io.inputs import Input
from eliteness.sources.io.limits import MAX_EXPANSION, LimitError, check_expansion, limit_expansion

# A parser has this much memory and processor time, and more the larger its file is.
BASE_BYTES, BASE_SECONDS = 2**29, 8.0
# A dense workbook takes about 6 s a MiB. Large files get a wide margin over that, and small ones a quick refusal.
SECONDS_FOR_FIRST_MIB, SECONDS_PER_LATER_MIB = 10, 60
_POLL_SECONDS = 0.01
_MAX_IDLE_BYTES = 2**28
_SIZE_BYTES = 8
# Parsers make many small objects and few cycles, so looking for cycles as often as Python does is a waste.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_ITEM, _SKIPPED, _FAILED = range(3)
# The child finds its modules where this process does, and not in a folder that it happens to be started in.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_Item = TypeVar("_Item")
_is_worker = False


class _Worker:
    """A child process that runs `serve`. Requests and replies are pickles, and each reply follows its length."""

    def __init__(self) -> None:
        import multiprocessing.spawn

        import psutil

        # An application that embeds Python names a real interpreter with `multiprocessing.set_executable`.
        python = os.fsdecode(multiprocessing.spawn.get_executable())
        if getattr(sys, "frozen", False) and python == sys.executable:
            raise OSError("its parser needs a Python interpreter: name one with multiprocessing.set_executable")
        command = [python, "-P", "-c", _PROGRAM, *map(str, sys.path)]
        pipe, environment = subprocess.PIPE, os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
        self._requests, self._replies = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
        self._process_errors = psutil.Error, OSError
        self._failure = "its parser crashed, or ran out of memory"
        """The reason to give if the replies end early."""
        # On Windows, the Python of a virtual environment is only a launcher, so the worker sends its own pid.
        if not (pid := self._replies.read(_SIZE_BYTES)):
            self.close()
            raise OSError(f"its parser could not be started with {python}")
        self._process = psutil.Process(int.from_bytes(pid))

    def is_reusable(self) -> bool:
        with suppress(*self._process_errors):
            return self._child.poll() is None and self._process.memory_info().rss < _MAX_IDLE_BYTES
        return False

    def replies(self, request: tuple[Any, ...], path: str, size: int) -> Iterator[bytes]:
        """Yield each reply to a request, until the worker sends an empty one."""
        with suppress(OSError):
            self._requests.write(pickle.dumps(request))
            self._requests.flush()
        while len(header := self._replies.read(_SIZE_BYTES)) == _SIZE_BYTES:
            if not (length := int.from_bytes(header)):
                return
            check_expansion(path, size, length)
            if len(reply := self._replies.read(length)) == length:
                yield reply
        raise LimitError(f"{path}: {self._failure}")

    @contextmanager
    def watched(self, size: int, until: threading.Event | None) -> Iterator[None]:
        """Kill the worker if, during the block, it exceeds the limits for `size` bytes, or `until` is set."""
        is_done = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(size, is_done, until), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            is_done.set()
            watcher.join()

    def _watch(self, size: int, is_done: threading.Event, until: threading.Event | None) -> None:
        max_bytes, mib = BASE_BYTES + MAX_EXPANSION * size, size / 2**20
        max_seconds = BASE_SECONDS + SECONDS_FOR_FIRST_MIB * min(mib, 1) + SECONDS_PER_LATER_MIB * max(mib - 1, 0)
        with suppress(*self._process_errors):
            start = self._seconds_used()
            while not is_done.wait(_POLL_SECONDS):
                is_too_large = self._process.memory_info().rss > max_bytes
                if is_too_large or self._seconds_used() - start > max_seconds or (until and until.is_set()):
                    limit = f"{max_bytes >> 20:,} MiB of memory" if is_too_large else f"{max_seconds:,.0f} s"
                    self._failure = f"it takes more than {limit} to read, which is the limit for a file of its size"
                    self._process.kill()
                    return

    def _seconds_used(self) -> float:
        times = self._process.cpu_times()
        return float(times.user + times.system)

    def close(self) -> None:
        self._child.kill()
        with suppress(OSError), self._child:  # This closes its pipes, and waits for it.
            pass


class _IdleWorkers:
    """Workers that wait for their next file, since starting one takes longer than reading most files."""

    def __init__(self) -> None:
        self._by_pid = defaultdict[int, list[_Worker]](list)  # A forked process starts its own.

    def take(self) -> _Worker:
        with suppress(IndexError):
            while not (worker := self._by_pid[os.getpid()].pop()).is_reusable():
                worker.close()
            return worker
        return _Worker()

    def put(self, worker: _Worker) -> None:
        self._by_pid[os.getpid()].append(worker)

    def close(self, keep: int = 1) -> None:
        with suppress(IndexError):
            while len(idle := self._by_pid[os.getpid()]) > keep:
                idle.pop().close()


IDLE_WORKERS = _IdleWorkers()
atexit.register(IDLE_WORKERS.close, 0)


def isolated_file(
    parse: Callable[..., Iterator[_Item]], format_name: str, source: Input, skip: Skip, *arguments: Any
) -> Iterator[_Item]:
    """Run `parse(file, path, skip, *arguments)` in a worker process, and yield what it yields."""
    file, size = source.materialize()
    return isolated(_parse_file, format_name, source.path, size, skip, parse, file, source.path, arguments)


def _parse_file(
    skip: Skip, parse: Callable[..., Iterator[_Item]], file: str, path: str, arguments: tuple[Any, ...]
) -> Iterator[_Item]:
    with open(file, "rb") as content:
        yield from parse(content, path, skip, *arguments)


def isolated(
    parse: Callable[..., Iterator[_Item]],
    format_name: str,
    path: str,
    size: int,
    skip: Skip | None,
    *arguments: Any,
    until: threading.Event | None = None,
) -> Iterator[_Item]:
    """Run `parse(skip, *arguments)`, or without `skip` if that is None, within the limits for a file of some size."""
    if _is_worker:
        with wrap_parser_errors(path, format_name):
            yield from parse(skip, *arguments) if skip else parse(*arguments)
        return
    with wrap_io_errors(path):
        worker = IDLE_WORKERS.take()
    failure, is_idle = None, False
    try:
        with worker.watched(size, until):
            replies = worker.replies((parse, format_name, path, bool(skip), arguments), path, size)
            for reply in limit_expansion(path, replies, lambda: size):
                tag, content = pickle.loads(reply)
                if tag == _ITEM:
                    yield content
                elif tag == _SKIPPED and skip:
                    skip(*content)
                else:
                    failure = content
        is_idle = worker.is_reusable()
    finally:
        if is_idle:
            IDLE_WORKERS.put(worker)
        else:
            worker.close()
    if failure:
        raise InputError(failure)


def serve() -> None:
    """Answer requests until the parent closes the pipe. This is the worker's whole program."""
    global _is_worker
    _is_worker, replies = True, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not end up among the replies.

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def write(data: bytes) -> None:
        replies.write(data)
        replies.flush()

    def send(tag: int, content: object) -> None:
        pickler = pickle.Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.fast = True  # A text that many cells share is then written each time, and so counts each time.
        pickler.dump((tag, content))
        write(buffer.tell().to_bytes(_SIZE_BYTES) + buffer.getvalue())

    write(os.getpid().to_bytes(_SIZE_BYTES))
    while cast(io.BufferedReader, sys.stdin.buffer).peek(1):
        parse, format_name, path, takes_skip, arguments = pickle.load(sys.stdin.buffer)
        skip = (lambda *skipped: send(_SKIPPED, skipped)) if takes_skip else None
        try:
            for item in isolated(parse, format_name, path, 0, skip, *arguments):
                send(_ITEM, item)
        except InputError as error:
            send(_FAILED, str(error))
        write(bytes(_SIZE_BYTES))
