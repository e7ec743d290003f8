"""Running a step's tasks on an existing Dask cluster, whose workers see the same files and the same cislink."""

import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from cislink.core.errors import InputError
from cislink.core.version import VERSION

_CONNECT_SECONDS = 10
_LONGEST_WITHOUT_WORKERS = 600  # a batch queue can take minutes to start them


def _apply(packed_task: bytes, packed_item: bytes, version: str) -> Any:
    if version != VERSION:
        raise InputError(f"A cluster worker has cislink {VERSION}, and this run {version}. Install the same on both.")
    return pickle.loads(packed_task)(pickle.loads(packed_item))


def _result(client: Any, future: Any) -> Any:
    """Waits as long as the cluster has a worker. Dask itself would wait for one for ever."""
    last_had_worker = time.monotonic()
    while True:
        try:
            return future.result(timeout=2)
        except TimeoutError:
            if client.nthreads():
                last_had_worker = time.monotonic()
            elif time.monotonic() - last_had_worker > _LONGEST_WITHOUT_WORKERS:
                raise OSError(f"it has had no worker for {_LONGEST_WITHOUT_WORKERS} s") from None


def finishing_on_cluster(address: str, task: Callable[[Any], Any], items: dict[int, Any]) -> Iterator[tuple[int, Any]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install cislink with its `cluster` extra.") from error
    try:
        with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client, warnings.catch_warnings():
            # The inputs are tasks and not scattered data, so the scheduler can give them to another worker if one dies.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(bytes, pickle.dumps(task), pure=False)
            futures = {
                place: client.submit(_apply, shared, pickle.dumps(item), VERSION, pure=False)
                for place, item in items.items()
            }
            for place in items:
                yield place, _result(client, futures.pop(place))
    except KilledWorker as error:
        raise InputError(f"{address}: one task killed several workers. Give each worker more memory.") from error
    except ModuleNotFoundError as error:
        raise InputError(f"{address}: a worker lacks {error.name}. Install cislink on every worker.") from error
    except (OSError, CancelledError) as error:
        cause = str(error).partition("\n")[0] or "the connection was lost"
        raise InputError(f"{address}: the Dask cluster cannot be used ({cause}). Check its scheduler.") from error
