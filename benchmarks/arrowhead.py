"""Times Arrowhead on a map, and shows how its time and memory follow a chromosome's length.

python benchmarks/arrowhead.py [MAP [--resolution N ...] [--normalization X] [--chrom C]]
"""

import argparse
import os
import tracemalloc

import numpy as np
from scipy import sparse

from cislink.core.io.contacts.isolation import end_idle_readers
from cislink.core.methods.domains.arrowhead import REACH, arrowhead
from cislink.core.methods.domains.calling import call_domains
from cislink.core.workers import Workers


def cpu_seconds() -> float:
    """Of this process and its readers, which count only once they have ended."""
    end_idle_readers()
    return sum(os.times()[:4])


def simulated_band(bins: int) -> sparse.csr_array:
    random = np.random.default_rng(0)
    domain = np.cumsum(random.random(bins) < 1 / 60)
    means = (300 / (d + 1) * np.where(domain[d:] == domain[: bins - d], 3, 1) for d in range(REACH))
    return sparse.diags_array([random.poisson(mean) for mean in means], offsets=range(REACH), format="csr", dtype=float)


def time_map(options: argparse.Namespace) -> None:
    print("resolution\tdomains\tCPU s, with reading and balancing")
    for resolution in options.resolution:
        began = cpu_seconds()
        calls = call_domains(options.map, [resolution], options.normalization, options.chrom, Workers(1))
        print(f"{resolution}\t{len(calls)}\t{cpu_seconds() - began:.2f}")


def time_lengths() -> None:
    print("simulated bins\tCPU s\ttime a bin, against the first\tMB beyond the band")
    rates = []
    for bins in 5_000, 20_000, 50_000:
        band = simulated_band(bins)
        began = cpu_seconds()
        arrowhead(band, 5_000)
        seconds = cpu_seconds() - began
        rates.append(seconds / bins)
        tracemalloc.start()
        arrowhead(band, 5_000)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{bins}\t{seconds:.2f}\t{rates[-1] / rates[0]:.2f}\t{peak / 1e6:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", nargs="?", help="without one, simulated chromosomes of three lengths are timed")
    parser.add_argument("--resolution", type=int, nargs="+", default=[10_000])
    parser.add_argument("--normalization")
    parser.add_argument("--chrom")
    arguments = parser.parse_args()
    time_map(arguments) if arguments.map else time_lengths()
