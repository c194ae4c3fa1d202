"""A CPU-bound system in one process, and on a Dask cluster of two.

python benchmarks/cluster.py
"""

import contextlib
import statistics
import tempfile
import time

from distributed import Client, LocalCluster

import evalnb


def system(case: evalnb.Case) -> str:
    return str(sum(n * n % int(case.input) for n in range(1_500_000)) % 2)


def timed(client: Client | None) -> tuple[float, list[evalnb.Score]]:
    cases = [evalnb.Case(f"c{n}", str(n + 2), "1") for n in range(80)]
    started = time.perf_counter()
    run = evalnb.evaluate(system, cases, metrics=["exact_match"], client=client, progress=False)
    return time.perf_counter() - started, run.scores


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
        contextlib.chdir(folder),
    ):
        rounds = [(timed(None), timed(client)) for _ in range(3)]
    local, remote = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
    print(f"one process {local:.2f} s, two workers {remote:.2f} s: {local / remote:.2f} times as fast")
    print("scores equal:", all(here[1] == there[1] for here, there in rounds))


if __name__ == "__main__":
    main()
