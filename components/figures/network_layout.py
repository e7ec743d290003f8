"""Where a network's nodes go. Positions follow from the links alone, so they stay put when the sample changes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_SPACING = 11  # a bunch of n elements has a radius of about this times the root of n
_GENE_RADIUS = 34
_GAP = 16
_EDGE = 44
_ROUNDS = 40
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True)
class Placed:
    """Nodes are the distinct elements and then the distinct genes; each link joins `source` to `target`."""

    elements: np.ndarray
    genes: np.ndarray
    source: np.ndarray
    target: np.ndarray
    xy: np.ndarray


def _shelve(sizes: np.ndarray, width: float) -> np.ndarray:
    """The corner of each box, on shelves from the tallest down."""
    corners, boxes, x, y, shelf = np.zeros_like(sizes), sizes.tolist(), 0.0, 0.0, 0.0
    for place in np.argsort(-sizes[:, 1], kind="stable").tolist():
        wide, tall = boxes[place]
        if x and x + wide > width:
            x, y, shelf = 0.0, y + shelf, 0.0
        shelf = max(shelf, tall)
        corners[place] = x, y + (shelf - tall) / 2
        x += wide
    return corners


def _pack(sizes: np.ndarray, aspect: float) -> np.ndarray:
    """The shelving that lets the boxes be drawn largest in a frame of this width over height."""
    least = np.sqrt(sizes.prod(axis=1).sum() * aspect)
    tries = [_shelve(sizes, least * slack) for slack in ((1, 1.1, 1.2, 1.35, 1.6) if len(sizes) < 500 else (1.03,))]
    return min(tries, key=lambda corners: ((corners + sizes).max(axis=0) / [aspect, 1]).max())


def _relax(distance: np.ndarray, radius: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Stress majorisation of a batch of padded components, from classical scaling; then overlaps are pushed apart."""
    size = distance.shape[1]
    pair = real[:, :, None] & real[:, None, :] & ~np.eye(size, dtype=bool)
    squares = np.where(pair, distance, 0) ** 2
    means = squares.sum(axis=2, keepdims=True) / real.sum(axis=1)[:, None, None]
    centre = (means * real[:, :, None]).sum(axis=1, keepdims=True) / real.sum(axis=1)[:, None, None]
    gram = np.where(real[:, :, None] & real[:, None, :], (means + means.transpose(0, 2, 1) - squares - centre) / 2, 0)
    axes = np.broadcast_to(np.random.default_rng(0).normal(size=(size, 2)), (len(gram), size, 2))
    for _ in range(6):
        axes = np.linalg.qr(gram @ axes)[0]
    spread = np.sqrt(np.abs((axes * (gram @ axes)).sum(axis=1, keepdims=True)))
    nudge = _GAP * np.exp(1j * _GOLDEN_ANGLE * np.arange(size))
    z = ((axes * spread) @ np.array([1, 1j]) + nudge).astype(np.complex64)
    pull = np.where(pair, 1 / np.maximum(distance, 1), 0).astype(np.float32)
    weight = pull**2
    total = np.maximum(weight.sum(axis=2), 1e-12)
    for _ in range(_ROUNDS if size <= 128 else _ROUNDS // 3):
        reach = pull / np.maximum(np.abs(z[:, :, None] - z[:, None, :]), 1e-3)
        moved = (((weight - reach) @ z[:, :, None])[:, :, 0] + reach.sum(axis=2) * z) / total
        z = 0.2 * z + 0.8 * moved
    touching = np.where(pair, radius[:, :, None] + radius[:, None, :], 0).astype(np.float32)
    for _ in range(_ROUNDS // 2 if size <= 128 else _ROUNDS // 5):
        push = np.maximum(touching / np.maximum(np.abs(z[:, :, None] - z[:, None, :]), 1e-3) - 1, 0)
        z = z + 0.45 * (push.sum(axis=2) * z - (push @ z[:, :, None])[:, :, 0])
    return z


def _hub_positions(first: np.ndarray, second: np.ndarray, radius: np.ndarray, aspect: float) -> np.ndarray:
    from scipy import sparse
    from scipy.sparse import csgraph

    graph = sparse.csr_array((radius[first] + radius[second] + _EDGE, (first, second)), (len(radius),) * 2)
    component = csgraph.connected_components(graph, directed=False)[1]
    distance = np.nan_to_num(csgraph.shortest_path(graph, "D", directed=False), posinf=0)
    batches: dict[int, list[np.ndarray]] = {}
    for members in pd.Series(component).groupby(component).indices.values():
        batches.setdefault(len(members) if len(members) > 32 else 1 << (len(members) - 1).bit_length(), []).append(
            members
        )
    z = np.zeros(len(radius), complex)
    for size, batch in batches.items():
        nodes = np.array([np.pad(members, (0, size - len(members)), constant_values=-1) for members in batch])
        z[nodes[nodes >= 0]] = _relax(distance[nodes[:, :, None], nodes[:, None, :]], radius[nodes], nodes >= 0)[
            nodes >= 0
        ]
    centred = z - (pd.Series(z).groupby(component).transform("mean")).to_numpy()
    turn = np.angle(pd.Series(centred**2).groupby(component).transform("sum").to_numpy()) / 2
    z = centred * np.exp(-1j * turn)  # each component lies along its longest axis
    xy = np.column_stack([z.real, z.imag])
    low = pd.DataFrame(xy - radius[:, None]).groupby(component).min().to_numpy()
    high = pd.DataFrame(xy + radius[:, None]).groupby(component).max().to_numpy()
    return xy + (_pack(high - low + _GAP, aspect) - low)[component]


def spring_layout(element: np.ndarray, gene_row: np.ndarray, aspect: float) -> Placed:
    """For up to about a thousand links. Elements with the same genes sit in one bunch, which moves as one node."""
    (elements, source), (genes, target) = (
        np.unique(element, return_inverse=True),
        np.unique(gene_row, return_inverse=True),
    )
    marks = np.random.default_rng(0).integers(2**40, size=len(genes))
    bunch = pd.factorize(np.bincount(source, marks[target]))[0]
    sizes = np.bincount(bunch)
    radius = np.r_[_SPACING * np.sqrt(sizes) + 2, np.full(len(genes), _GENE_RADIUS)]
    first, second = np.unique([bunch[source], len(sizes) + target], axis=1)
    hubs = _hub_positions(first, second, radius, aspect)
    rank = pd.Series(bunch).groupby(bunch).cumcount().to_numpy()
    offset = _SPACING * np.sqrt(rank + 0.5) * np.exp(1j * _GOLDEN_ANGLE * rank) * (sizes[bunch] > 1)
    if len(genes) == 1:  # a lone gene has room for its elements all around it
        hubs[:], offset = 0, max(_EDGE + _GENE_RADIUS, 4 * len(rank)) * np.exp(2j * np.pi * rank / len(rank))
    xy = np.vstack([hubs[bunch] + np.column_stack([offset.real, offset.imag]), hubs[len(sizes) :]])
    return Placed(elements, genes, source, len(elements) + target, xy)


def ring_layout(element: np.ndarray, gene_row: np.ndarray, component: np.ndarray, aspect: float) -> Placed:
    """For any size. Each component is a disc: genes on an inner ring and elements on an outer, both in genome order."""
    (elements, first, source), (genes, gene_first, target) = (
        np.unique(nodes, return_index=True, return_inverse=True) for nodes in (element, gene_row)
    )
    disc = np.unique(component, return_inverse=True)[1]
    radius = np.sqrt(np.bincount(disc[first]) + np.bincount(disc[gene_first]))
    centres = _pack(np.column_stack([2 * radius + 1.5] * 2), aspect) + radius[:, None]
    rings = []
    for owner, share in (disc[first], 1), (disc[gene_first], 0.5):
        counts, rank = np.bincount(owner)[owner], pd.Series(owner).groupby(owner).cumcount().to_numpy()
        z = radius[owner] * share * ((counts > 1) | (share == 1)) * np.exp(2j * np.pi * (rank + 0.5) / counts)
        rings.append(centres[owner] + np.column_stack([z.real, z.imag]))
    return Placed(elements, genes, source, len(elements) + target, np.vstack(rings))
