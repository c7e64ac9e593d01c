"""One ordered, lazy `map` that runs in this process, in several through joblib, or on a Dask cluster."""

import hashlib
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from itertools import islice
from typing import Any, TypeVar

from pgm_narr.core.errors import InputError, MissingDependency, WorkerLost

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 60
_unpacked = threading.local()


def batches(items: Iterable[Item], size: int | None) -> Iterator[list[Item]]:
    """Lists of `size` items, the last one shorter; None makes one list."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def imap(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int = 1, scheduler: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, reading only a little ahead. `jobs=-1` uses every core.

    Bind what all items share, such as a model, to `function`: each worker unpacks it once and keeps it. Closures and
    classes defined in a notebook travel with it.
    """
    if not isinstance(jobs, int) or jobs == 0:
        raise InputError(f"jobs must be a number of processes, or -1 for one to each core, not {jobs!r}")
    if scheduler is None and jobs == 1:
        return map(function, items)
    import cloudpickle

    packed = cloudpickle.dumps(function)
    key = hashlib.sha256(packed).hexdigest()
    return _on_processes(key, packed, items, jobs) if scheduler is None else _on_cluster(key, packed, items, scheduler)


def _call(key: str, packed: bytes, item: Any) -> Any:
    if getattr(_unpacked, "key", None) != key:
        _unpacked.function, _unpacked.key = pickle.loads(packed), key
    return _unpacked.function(item)


def _on_processes(key: str, packed: bytes, items: Iterable[Any], jobs: int) -> Iterator[Any]:
    from joblib import Parallel, delayed

    # Kernels are compiled for writable arrays, so large ones must not arrive as read-only memory maps.
    pool = Parallel(n_jobs=jobs, return_as="generator", batch_size=1, max_nbytes=None)
    results = pool(delayed(_call)(key, packed, item) for item in items)
    try:
        for result in results:  # noqa: UP028  # `yield from` would close it before the warning is silenced
            yield result
    except BrokenExecutor as error:
        raise WorkerLost("a worker process died, perhaps for lack of memory; try fewer jobs") from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unread results are dropped, which the caller wants
            results.close()


def _on_cluster(key: str, packed: bytes, items: Iterable[Any], scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise MissingDependency("a scheduler needs Dask: pip install 'pgm-narr[cluster]'") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {scheduler} has no workers") from error
        try:
            yield from _submitted(client, key, packed, items)
        except (KilledWorker, CancelledError, CommClosedError) as error:
            raise WorkerLost(f"the cluster at {scheduler} did not finish the work ({type(error).__name__})") from error


def _submitted(client: Any, key: str, packed: bytes, items: Iterable[Any]) -> Iterator[Any]:
    import cloudpickle

    # A task's result is computed again if its worker dies; scattered data would be lost.
    shared = client.submit(bytes, packed, key=f"pgm-narr-{key}")
    running: deque[Any] = deque()
    ahead = 0
    for item in items:  # packed, or Dask would search each one for tasks and futures
        running.append(client.submit(_call_packed, key, shared, cloudpickle.dumps(item), pure=False))
        if len(running) > ahead:
            ahead = 3 * max(1, sum(client.nthreads().values()))  # workers may join or leave
        while len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _call_packed(key: str, packed: bytes, item: bytes) -> Any:
    return _call(key, packed, pickle.loads(item))
