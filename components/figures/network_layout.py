"""Where a network's nodes go. Positions follow from the links alone, so they stay put when the sample changes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_SPACING = 11  # a bunch of n elements has a radius of about this times the root of n
_GENE_RADIUS = 34
_GAP = 16
_EDGE = 44
_MOST_ON_AN_ARC = 9
_NAME_ANGLE = 1.15  # radians, either side of straight down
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
    slacks = (1, 1.1, 1.2, 1.35, 1.6) if len(sizes) < 500 else (1.03,)
    tries = [_shelve(sizes, least * slack) for slack in slacks]
    return min(tries, key=lambda corners: ((corners + sizes).max(axis=0) / [aspect, 1]).max())


def _classical_scaling(distance: np.ndarray, real: np.ndarray) -> np.ndarray:
    """The two leading axes of B = -J D² J / 2 (Torgerson 1952), by subspace iteration, as complex positions."""
    size, nodes = distance.shape[1], real.sum(axis=1)[:, None, None]
    both_real = real[:, :, None] & real[:, None, :]
    squares = np.where(both_real, distance, 0) ** 2
    means = squares.sum(axis=2, keepdims=True) / nodes
    grand_mean = np.where(real[:, :, None], means, 0).sum(axis=1, keepdims=True) / nodes
    gram = np.where(both_real, (means + means.transpose(0, 2, 1) - squares - grand_mean) / 2, 0)
    axes = np.broadcast_to(np.random.default_rng(0).normal(size=(size, 2)), (len(gram), size, 2))
    for _ in range(6):
        axes = np.linalg.qr(gram @ axes)[0]
    spread = np.sqrt(np.abs((axes * (gram @ axes)).sum(axis=1, keepdims=True)))
    return (axes * spread) @ np.array([1, 1j])


def _gaps(z: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(z[:, :, None] - z[:, None, :]), 1e-3)


def _relax(distance: np.ndarray, radius: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Complex positions for a batch of components, padded to one size; `real` tells nodes from padding.

    Stress majorisation (Gansner, Koren and North 2005) lowers Σ (|zᵢ - zⱼ| - dᵢⱼ)² / dᵢⱼ².
    Then overlaps are pushed apart.
    """
    size = distance.shape[1]
    is_large = size > 128
    pair = real[:, :, None] & real[:, None, :] & ~np.eye(size, dtype=bool)
    nudge = _GAP * np.exp(1j * _GOLDEN_ANGLE * np.arange(size))  # so that no two nodes start in one place
    z = (_classical_scaling(distance, real) + nudge).astype(np.complex64)
    pull = np.where(pair, 1 / np.maximum(distance, 1), 0).astype(np.float32)
    weight = pull**2
    total = np.maximum(weight.sum(axis=2), 1e-12)
    for _ in range(_ROUNDS // 3 if is_large else _ROUNDS):
        reach = pull / _gaps(z)
        moved = (((weight - reach) @ z[:, :, None])[:, :, 0] + reach.sum(axis=2) * z) / total
        z = 0.2 * z + 0.8 * moved
    touching = np.where(pair, radius[:, :, None] + radius[:, None, :], 0).astype(np.float32)
    for _ in range(_ROUNDS // 5 if is_large else _ROUNDS // 2):
        push = np.maximum(touching / _gaps(z) - 1, 0)
        z = z + 0.45 * (push.sum(axis=2) * z - (push @ z[:, :, None])[:, :, 0])
    return z


def _padded_size(nodes: int) -> int:
    """Small components are padded to a power of two, so that many share one batch."""
    return nodes if nodes > 32 else max(1 << (nodes - 1).bit_length(), 2)


def _hub_positions(first: np.ndarray, second: np.ndarray, radius: np.ndarray, aspect: float) -> np.ndarray:
    from scipy import sparse
    from scipy.sparse import csgraph

    graph = sparse.csr_array((radius[first] + radius[second] + _GAP, (first, second)), (len(radius),) * 2)
    component = csgraph.connected_components(graph, directed=False)[1]
    distance = np.nan_to_num(csgraph.shortest_path(graph, "D", directed=False), posinf=0)
    batches: dict[int, list[np.ndarray]] = {}
    for members in pd.Series(component).groupby(component).indices.values():
        batches.setdefault(_padded_size(len(members)), []).append(members)
    z = np.zeros(len(radius), complex)
    for size, batch in batches.items():
        nodes = np.array([np.pad(members, (0, size - len(members)), constant_values=-1) for members in batch])
        real = nodes >= 0
        z[nodes[real]] = _relax(distance[nodes[:, :, None], nodes[:, None, :]], radius[nodes], real)[real]
    centred = z - (pd.Series(z).groupby(component).transform("mean")).to_numpy()
    turn = np.angle(pd.Series(centred**2).groupby(component).transform("sum").to_numpy()) / 2
    z = centred * np.exp(-1j * turn)  # each component lies along its longest axis
    xy = np.column_stack([z.real, z.imag])
    low = pd.DataFrame(xy - radius[:, None]).groupby(component).min().to_numpy()
    high = pd.DataFrame(xy + radius[:, None]).groupby(component).max().to_numpy()
    return xy + (_pack(high - low + _GAP, aspect) - low)[component]


def _rank_within(groups: np.ndarray) -> np.ndarray:
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()


def _around_gene(rank: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Offsets of a gene's own elements: one arc or, for many, a sunflower. Both leave room below for its name."""
    fits_on_arc = count <= _MOST_ON_AN_ARC
    turn = np.where(fits_on_arc, (rank + 0.5) / count, rank * _GOLDEN_ANGLE / (2 * np.pi) % 1)
    radius = np.where(fits_on_arc, _EDGE, np.sqrt((_EDGE - 6) ** 2 + 1.45 * _SPACING**2 * rank))
    return radius * np.exp(1j * (np.pi / 2 + _NAME_ANGLE + (2 * np.pi - 2 * _NAME_ANGLE) * turn))


def spring_layout(element: np.ndarray, gene_row: np.ndarray, aspect: float) -> Placed:
    """For up to about a thousand links. Elements with the same genes sit in one bunch, which moves as one node.

    Those with only one gene sit around it.
    """
    elements, source = np.unique(element, return_inverse=True)
    genes, target = np.unique(gene_row, return_inverse=True)
    marks = np.random.default_rng(0).integers(2**40, size=len(genes))  # their sum names a set of genes
    is_shared = np.bincount(source) > 1
    hub = np.empty(len(elements), int)  # the hubs are the genes, and then the bunches
    hub[source] = target
    hub[is_shared] = len(genes) + pd.factorize(np.bincount(source, marks[target])[is_shared])[0]
    rank, count = _rank_within(hub), np.bincount(hub)[hub]
    sunflower = np.where(count > 1, _SPACING * np.sqrt(rank + 0.5) * np.exp(1j * _GOLDEN_ANGLE * rank), 0)
    offset = np.where(is_shared, sunflower, _around_gene(rank, count))
    radius = np.zeros(max(len(genes), hub.max() + 1))
    radius[: len(genes)] = _GENE_RADIUS
    np.maximum.at(radius, hub, np.abs(offset) + _SPACING)
    joins = is_shared[source]
    first, second = np.unique([hub[source[joins]], target[joins]], axis=1)
    hubs = _hub_positions(first, second, radius, aspect)
    xy = np.vstack([hubs[hub] + np.column_stack([offset.real, offset.imag]), hubs[: len(genes)]])
    return Placed(elements, genes, source, len(elements) + target, xy)


def _on_ring(disc: np.ndarray, centres: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Each disc's nodes, evenly spaced at their `radius` from its centre."""
    z = radius * np.exp(2j * np.pi * (_rank_within(disc) + 0.5) / np.bincount(disc)[disc])
    return centres[disc] + np.column_stack([z.real, z.imag])


def ring_layout(element: np.ndarray, gene_row: np.ndarray, component: np.ndarray, aspect: float) -> Placed:
    """For any size. Each component is a disc: genes on an inner ring and elements on an outer, both in genome order."""
    elements, element_link, source = np.unique(element, return_index=True, return_inverse=True)
    genes, gene_link, target = np.unique(gene_row, return_index=True, return_inverse=True)
    disc = np.unique(component, return_inverse=True)[1]
    element_disc, gene_disc = disc[element_link], disc[gene_link]
    radius = np.sqrt(np.bincount(element_disc) + np.bincount(gene_disc))
    inner_radius = np.where(np.bincount(gene_disc) > 1, radius / 2, 0)
    centres = _pack(np.column_stack([2 * radius + 1.5] * 2), aspect) + radius[:, None]
    outer = _on_ring(element_disc, centres, radius[element_disc])
    inner = _on_ring(gene_disc, centres, inner_radius[gene_disc])
    return Placed(elements, genes, source, len(elements) + target, np.vstack([outer, inner]))
