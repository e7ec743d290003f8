"""A .hic at a URL, served from this process."""

import importlib.util
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import hictkpy
import numpy as np
import pandas as pd
import pytest

from cislink.core.errors import InputError
from cislink.core.inputs.contacts import load_map
from cislink.core.io.contacts import ranges, remote
from cislink.core.ledger import Ledger
from cislink.core.settings import ContactSettings


class Ranges(BaseHTTPRequestHandler):
    def do_GET(self):
        server, content = self.server, self.server.content
        if "absent" in self.path:
            return self.send_error(404)
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups())
        fault = server.fault if first in server.faulty else None
        if fault == "busy once":
            server.fault = None
        if fault in ("error", "busy once"):
            return self.send_error(503)
        if fault == "stall":
            server.released.wait(30)
        if fault in ("drop", "stall"):
            return None
        body = content if fault == "no ranges" else content[first : last + 1]
        self.send_response(200 if fault == "no ranges" else 206)
        self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        server.sent += len(body)
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(data, missing, monkeypatch):
    if importlib.util.find_spec("hicstraw") is None:
        missing("hic-straw is not installed")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(ranges, "RETRY_PAUSES", [0])
    monkeypatch.setattr(remote, "_CHROMOSOME_SECONDS", 20)
    with ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as served:
        served.content = (data / "hg38/K562.chr22.hic").read_bytes()
        served.url = f"http://127.0.0.1:{served.server_port}/map.hic"
        served.fault, served.faulty, served.sent, served.released = None, (), 0, threading.Event()
        served.handle_error = lambda *_: None
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.released.set()
        served.shutdown()


def opened(file, **options):
    return load_map(ContactSettings(name="map", file=file, **options), None, Ledger())


@pytest.mark.parametrize(
    ("name", "chrom", "resolution", "distance"),
    [("hg38/K562.chr22.hic", "chr22", 10_000, 300_000), ("formats/test.hic", "2", 2_500_000, None)],
)
def test_a_url_gives_the_local_files_band(server, data, name, chrom, resolution, distance):
    server.content = (data / name).read_bytes()
    far, near = (opened(file, resolution=resolution) for file in (server.url, data / name))
    assert (far.normalization, far.lengths) == (near.normalization, near.lengths)
    theirs, ours = far.band(chrom, distance), near.band(chrom, distance)
    assert ours.matrix.nnz > 1000
    assert abs(theirs.matrix - ours.matrix).max() < 1e-6
    assert np.array_equal(theirs.masked, ours.masked)


def test_a_band_fetches_only_part_of_the_file(server):
    contact_map = opened(server.url, resolution=100_000, normalization="KR")
    server.sent = 0
    contact_map.band("chr22", 500_000)
    assert 0 < server.sent < len(server.content) / 2


def test_what_a_remote_map_lacks_is_said_with_what_it_holds(server):
    with pytest.raises(InputError, match="no resolution of 7000. It holds 5000, 10000"):
        opened(server.url, resolution=7000)
    with pytest.raises(InputError, match="no GW_KR normalisation at 5 kb.*holds KR, SCALE, VC, VC_SQRT"):
        opened(server.url, normalization="GW_KR")


def test_a_remote_map_with_no_weights_is_balanced(server, data):
    server.content = (data / "formats/test_hic_no_norms.hic").read_bytes()
    far, near = opened(server.url), opened(data / "formats/test_hic_no_norms.hic")
    assert far.normalization == "balanced"
    assert abs(far.band("1", None).matrix - near.band("1", None).matrix).max() < 1e-6


def test_a_wrong_address_is_named_without_its_secret(server):
    with pytest.raises(InputError, match=r"absent.hic: cannot be reached.*404") as fault:
        opened(server.url.replace("map", "absent") + "?token=secret")
    assert "secret" not in str(fault.value)


def test_a_server_without_ranges_is_refused(server):
    server.fault, server.faulty = "no ranges", [0]
    with pytest.raises(InputError, match="range requests"):
        opened(server.url)


BLOCKS = range(20_000, 4_400_000)  # of the K562 map: after its header, and before its index


@pytest.mark.parametrize("fault", ["drop", "error", "stall"])
def test_a_failing_server_is_an_error_and_never_an_empty_band(server, monkeypatch, fault):
    contact_map = opened(server.url, resolution=100_000, normalization="NONE")
    monkeypatch.setattr(ranges, "SILENCE_SECONDS", 0.25)
    server.fault, server.faulty = fault, BLOCKS
    with pytest.raises(InputError, match="map.hic: cannot be reached"):
        contact_map.band("chr22", None)


def test_a_corrupt_block_is_an_error(server):
    server.content = server.content[:710_000] + bytes(100) + server.content[710_100:]
    with pytest.raises(InputError, match="a block of chr22 is corrupt"):
        opened(server.url).band("chr22", None)


def test_a_cut_off_remote_map_is_an_error(server):
    server.content = server.content[:2_000_000]
    with pytest.raises(InputError, match="map.hic: cannot be read.*ends early"):
        opened(server.url).band("chr22", None)


def test_one_busy_answer_is_asked_again(server, data):
    far, near = (opened(file, resolution=100_000) for file in (server.url, data / "hg38/K562.chr22.hic"))
    server.fault, server.faulty = "busy once", BLOCKS
    assert abs(far.band("chr22", None).matrix - near.band("chr22", None).matrix).max() < 1e-6
    assert server.fault is None


def test_a_long_header_and_blocks_that_pack_tightly_are_read(server, tmp_path):
    lengths = {"chr1": 3_000_000} | {f"scaffold_{number:0120}": 10_000 for number in range(900)}
    rows, columns = np.triu_indices(300)
    writer = hictkpy.hic.FileWriter(tmp_path / "flat.hic", lengths, 10_000, tmpdir=tmp_path)
    writer.add_pixels(pd.DataFrame({"bin1_id": rows, "bin2_id": columns, "count": 7}))
    writer.finalize()
    server.content = (tmp_path / "flat.hic").read_bytes()
    band = opened(server.url, normalization="NONE").band("chr1", None)
    assert np.array_equal(band.matrix.toarray(), np.triu(np.full((300, 300), 7)))
