"""Finding motifs' matches in a sequence, for hundreds of motifs at once.

A window matches if its log-odds score falls short of the motif's best by no more than the motif's allowance. The
shortfall is a sum over the window's words of a few bases, so it can be looked up: one table row a word, one column a
motif and strand. Tables of bytes, rounded down, rule out nearly all windows at the speed of memory, and lose no match.
The few windows that remain are scored exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cislink.core.io.readers.motifs import BASES, Motif

MATCH_P = 5e-5  # as in chromVAR
PSEUDOCOUNT = 0.25
_SCORE_STEP = 0.01
_TOLERANCE = 1e-3  # so that a score which equals the threshold is not lost to rounding
_WORD = 6
_COLUMNS_A_PANEL = 256
_BYTES_A_BLOCK = 2**18  # the sums of one block of windows stay in the processor's cache
_UNKNOWN = len(BASES)
_CODES = np.full(256, _UNKNOWN, np.uint8)
_CODES[list((BASES + BASES.lower()).encode())] = [0, 1, 2, 3] * 2


def log_odds(motif: Motif) -> np.ndarray:
    """Positions by bases, in bits, against equally likely bases."""
    counts = motif.counts + PSEUDOCOUNT
    return np.log2(len(BASES) * counts / counts.sum(axis=1, keepdims=True))


def least_score(weights: np.ndarray) -> float:
    """The score that random bases reach with a chance of MATCH_P, by Staden's (1989) convolution.

    No word of a very short motif is that rare, so its best word matches.
    """
    floor = weights.min(axis=1, keepdims=True)
    chances = np.ones(1)
    for steps in np.rint((weights - floor) / _SCORE_STEP).astype(int).tolist():
        before, chances = chances / len(BASES), np.zeros(len(chances) + max(steps))
        for step in steps:
            chances[step : step + len(before)] += before
    too_common = np.count_nonzero(np.cumsum(chances[::-1]) > MATCH_P)
    return min(floor.sum() + too_common * _SCORE_STEP, weights.max(axis=1).sum()) - _TOLERANCE


@dataclass(frozen=True)
class Matches:
    motif: np.ndarray
    start: np.ndarray
    reverse: np.ndarray  # on the minus strand


@dataclass(frozen=True)
class _Panel:
    """Motifs that span the same number of words. Column 2m is motif m, and 2m + 1 its reverse complement."""

    columns: np.ndarray
    shortfalls: np.ndarray  # place of the word by word by column, as shares of the allowance
    rounded: np.ndarray  # the same as bytes, in which the allowance is `limit`
    limit: int

    @classmethod
    def of(cls, columns: np.ndarray, shares: Sequence[np.ndarray], words: int) -> "_Panel":
        by_base = np.zeros((words * _WORD, len(BASES), len(columns)), np.float32)
        for place, share in enumerate(shares):
            by_base[: len(share), :, place] = share
        shortfalls = np.zeros((words, 1, len(columns)), np.float32)
        for offset in range(_WORD):
            longer = shortfalls[:, :, None] + by_base[offset::_WORD, None]
            shortfalls = longer.reshape(words, -1, len(columns))
        limit = 255 // words - 1  # each word counts for at most limit + 1, so a sum never overflows
        return cls(columns, shortfalls, np.minimum(shortfalls * limit, limit + 1).astype(np.uint8), limit)

    def _candidates(self, words: np.ndarray, windows: int) -> np.ndarray:
        """Flat places, in a matrix of windows by columns, of the windows that the rounded tables let through."""
        width, places = len(self.columns), [np.empty(0, np.intp)]
        step = _BYTES_A_BLOCK // width
        for first in range(0, windows, step):
            stop = min(first + step, windows)
            total = self.rounded[0].take(words[first:stop], axis=0)
            for place in range(1, len(self.rounded)):
                total += self.rounded[place].take(words[first + place * _WORD : stop + place * _WORD], axis=0)
            places.append(first * width + np.flatnonzero(total <= self.limit))
        return np.concatenate(places)

    def matches(self, words: np.ndarray, windows: int) -> tuple[np.ndarray, np.ndarray]:
        """The start and the column of each match."""
        start, column = np.divmod(self._candidates(words, windows), len(self.columns))
        shortfall = np.zeros(len(start), np.float32)
        for place, table in enumerate(self.shortfalls):
            shortfall += table.take(words[start + place * _WORD] * len(self.columns) + column)
        within = shortfall <= 1
        return start[within], self.columns[column[within]]


class Scanner:
    def __init__(self, motifs: Sequence[Motif]) -> None:
        self.lengths = np.array([len(motif.counts) for motif in motifs], int)
        shares = []
        for weights in map(log_odds, motifs):
            best = weights.max(axis=1, keepdims=True)
            share = (best - weights) / (best.sum() - least_score(weights))
            shares += [share, share[::-1, ::-1]]
        words = np.repeat(-(-self.lengths // _WORD), 2)
        self._panels = []
        for count in np.unique(words).tolist():
            alike = np.flatnonzero(words == count)
            for columns in np.array_split(alike, -(-len(alike) // _COLUMNS_A_PANEL)):
                self._panels.append(_Panel.of(columns, [shares[column] for column in columns], count))

    def scan(self, bases: bytes) -> Matches:
        """Every match on either strand, in any letter case. None holds a letter other than A, C, G and T."""
        padding = self.lengths.max(initial=0) + 2 * _WORD
        codes = _CODES.take(np.frombuffer(bases + b"N" * padding, np.uint8))
        words = np.zeros(len(codes) - _WORD, np.uint16)
        for offset in range(_WORD):
            words = words * len(BASES) + (codes[offset : offset + len(words)] & 3)
        words = words.astype(np.intp)
        parts = [panel.matches(words, len(bases)) for panel in self._panels]
        start, column = np.concatenate([np.empty((2, 0), np.intp), *parts], axis=1)
        motif, strand = np.divmod(column, 2)
        unknown = np.flatnonzero(codes == _UNKNOWN)
        whole = unknown[np.searchsorted(unknown, start)] >= start + self.lengths[motif]
        return Matches(motif[whole], start[whole], strand[whole] == 1)
