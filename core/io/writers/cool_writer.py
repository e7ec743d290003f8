"""Writes a Cooler map from pixels on standard input.

It runs as a process of its own, since importing hictkpy starts a thread that polls until the process ends.
"""

import json
import sys
import tempfile

import pyarrow as pa


def main() -> None:
    import hictkpy

    path, lengths, resolution = json.loads(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        writer = hictkpy.cooler.FileWriter(path, lengths, resolution, "simulated", scratch, compression_lvl=1)
        writer.add_pixels(pa.ipc.open_stream(sys.stdin.buffer).read_all(), sorted=True, validate=False)
        writer.finalize()


if __name__ == "__main__":
    main()
