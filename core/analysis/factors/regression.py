"""How much a factor's site adds to a quantity of its element, such as its accessibility in one sample.

Outside promoters, the quantity is regressed on all factors' sites at once, with the element's mean accessibility, its
width and, given a sequence, its GC content beside them. Factors that largely share their sites, as a family's motifs
do, cannot be told apart by those sites. They would split one effect among them, so each factor's coefficient is that
of the fit without its look-alikes. Their expression tells them apart later.
"""

import numpy as np
import pandas as pd

from cislink.core.analysis.factors.sites import Sites, sites_of
from cislink.core.study.study import Study

FEWEST_SITES = 20
ALIKE = 0.25  # the correlation between two factors' sites above which they are look-alikes
_RIDGE = 1e-4  # of each column's sum of squares: just enough to invert where columns repeat
_ELEMENTS_A_BLOCK = 16_384


class SiteRegression:
    """Least squares from cross-products, which `add` gathers a block of elements at a time."""

    def __init__(self, sites: Sites, responses: int) -> None:
        self._sites, elements = sites, sites.elements
        covariates = [np.log2((elements["end"] - elements["start"]).to_numpy() / 500)]
        if "gc" in elements and elements["gc"].notna().any():
            gc = elements["gc"].to_numpy() - 0.5
            covariates += [gc, gc**2]
        self._covariates = np.column_stack(covariates).astype(np.float32)
        distal = (elements["element_class"] != "promoter").to_numpy()
        self._usable = distal & elements["known"].to_numpy() & np.isfinite(self._covariates).all(axis=1)
        columns = len(sites.factors) + len(covariates) + 3
        self._xx, self._xy = np.zeros((columns, columns)), np.zeros((columns, responses))
        self._yy = np.zeros(responses)

    def add(self, elements: np.ndarray, responses: np.ndarray, level: np.ndarray) -> None:
        """`responses` is these elements by the responses, and `level` their mean log accessibility."""
        usable = np.flatnonzero(self._usable[elements] & np.isfinite(responses).all(axis=1) & np.isfinite(level))
        for first in range(0, len(usable), _ELEMENTS_A_BLOCK):
            block = usable[first : first + _ELEMENTS_A_BLOCK]
            rows, y = elements[block], responses[block].astype(np.float32)
            beside = [self._covariates[rows], level[block], level[block] ** 2, np.ones(len(block))]
            x = np.column_stack([self._sites.held_by(rows), *(column.astype(np.float32) for column in beside)])
            self._xx += x.T @ x
            self._xy += x.T @ y
            self._yy += (y**2).sum(axis=0, dtype=float)

    @property
    def site_counts(self) -> np.ndarray:
        """For each factor, the elements of the fit that hold its site."""
        return np.rint(self._xx[-1, : len(self._sites.factors)]).astype(int)

    def effects(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and their standard errors, each factors by responses. Missing where sites are too few."""
        counts, total = self.site_counts, self._xx[-1, -1]
        effect, error = np.full((2, len(counts), len(self._yy)), np.nan)
        fitted = np.flatnonzero((counts >= FEWEST_SITES) & (total - counts >= FEWEST_SITES))
        columns = np.r_[fitted, np.arange(len(counts), len(self._xx) - 1)]
        freedom = total - len(columns) - 1
        if not len(fitted) or freedom < FEWEST_SITES:
            return effect, error

        # Centring takes the place of the intercept.
        means, response_means = self._xx[-1, columns] / total, self._xy[-1] / total
        xx = self._xx[np.ix_(columns, columns)] - total * np.outer(means, means)
        xy = self._xy[columns] - total * np.outer(means, response_means)
        squares = np.maximum(np.diag(xx), 1e-6 * total)  # a covariate may be constant, as a fixed width is
        inverse = np.linalg.inv(xx + np.diag(_RIDGE * squares + squares - np.diag(xx)))
        coefficients = inverse @ xy
        residual = self._yy - total * response_means**2 - (coefficients * xy).sum(axis=0)
        variance = np.maximum(residual, 0) / freedom

        # Dropping the columns K turns b into b - P[:, K] P[K, K]⁻¹ b[K], and P = (X'X)⁻¹ likewise.
        correlations = (xx / np.sqrt(np.outer(squares, squares)))[: len(fitted), : len(fitted)]
        np.fill_diagonal(correlations, 0)
        for place, factor in enumerate(fitted):
            alike = np.flatnonzero(correlations[place] > ALIKE)
            weights = np.linalg.solve(inverse[np.ix_(alike, alike)], inverse[alike, place])
            effect[factor] = coefficients[place] - weights @ coefficients[alike]
            error[factor] = np.sqrt(variance * (inverse[place, place] - weights @ inverse[alike, place]))
        return effect, error


def site_effects(study: Study, elements: np.ndarray, response: np.ndarray, level: np.ndarray) -> pd.DataFrame:
    """A row a factor: factor, gene_row, sites, effect and z, for one quantity of these shared elements."""
    sites = sites_of(study)
    regression = SiteRegression(sites, 1)
    regression.add(elements, response[:, None], level)
    effect, error = regression.effects()
    table = sites.factors[["factor", "gene_row"]].assign(sites=regression.site_counts, effect=effect[:, 0])
    return table.assign(z=table["effect"] / error[:, 0])
