"""The study as a notebook sees it: names in, DataFrames and figures out. Like the command line, it holds no policy.

Each method imports what only it needs, so that opening a study loads neither Dash nor plotly.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.commands.in_memory import staged_data, user_path
from cislink.core.errors import InputError, listed
from cislink.core.intervals import COORDINATES
from cislink.core.io.writers.link_files import element_names
from cislink.core.ledger import Ledger
from cislink.core.settings import VariantSource
from cislink.core.study import study as saved

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from cislink.app import Dashboard

Cutoffs = Mapping[str, float] | None
Source: TypeAlias = str | Path | pd.DataFrame


def _with_notes(table: pd.DataFrame, ledger: Ledger, *statements: str) -> pd.DataFrame:
    """The user's own copy, with what the command would print beside it. The ledger's notices are also warned of."""
    from cislink.core.commands.summary import describe_accounts

    for notice in ledger.notices:
        warnings.warn(notice, stacklevel=3)
    table = table.copy()
    table.attrs["notes"] = [*filter(None, statements), *describe_accounts(ledger.accounts), *ledger.notices]
    return table


class Study(saved.Study):
    """A results folder, as `cislink.run` and `cislink.open` return it. Its tables are read when first needed.

    Attributes
    ----------
    name, genome : str
        From the study's settings.
    simulated : bool
    methods : list of str
        The names that `links` takes, imports included. The first is the default.
    genes, samples : pandas.DataFrame
        The annotation, and the samples with the sheet's columns.
    manifest : dict
        What was read, kept and dropped, and with which settings.
    """

    def _repr_html_(self) -> str:
        from cislink.components.study_summary import summary_html

        return summary_html(self)

    def _links_of(self, method: str | None, cutoffs: Cutoffs) -> Links:
        return Links(self.method(method), cutoffs)

    @cached_property
    def elements(self) -> pd.DataFrame:
        """The elements that all samples share: `chrom`, `start`, `end` and `element_class`, indexed by name."""
        if self.samples.empty:
            raise InputError(f"{self.name} has only imported links, and so no samples or elements of its own.")
        elements = self.measurements.elements[["chrom", "start", "end", "element_class"]]
        return elements.set_axis(pd.Index(element_names(elements), name="element"))

    @cached_property
    def accessibility(self) -> pd.DataFrame:
        """Elements by samples, as signal per million. NaN where an element was not measured."""
        names, samples = self.elements.index, pd.Index(self.samples["sample"])
        return pd.DataFrame(self.measurements.accessibility_of(list(samples)), names, samples, copy=False)

    @cached_property
    def states(self) -> pd.DataFrame:
        """Elements by the panel's samples: whether the element is active."""
        if not self.has_panel:
            raise InputError(f"{self.name} has no panel, and only a panel's elements have states.")
        states = self.panel.states(np.arange(len(self.elements)))
        return pd.DataFrame(states, self.elements.index, pd.Index(self.panel.samples["sample"]), copy=False)

    @cached_property
    def expression(self) -> pd.DataFrame:
        """Genes by samples, on a linear scale whose unit is in `attrs["unit"]`. NaN where there is no measurement."""
        levels = pd.DataFrame(self.measurements.expression, self.genes["gene"], self.samples["sample"], copy=True)
        levels.attrs["unit"] = self.measurements.expression_unit
        return levels

    def contrast(
        self,
        test: str | Iterable[str],
        control: str | Iterable[str],
        by: str | None = None,
        covariates: str | Iterable[str] = (),
        table: str = "links",
        *,
        without: str | Iterable[str] = (),
        fdr: float = 0.05,
        method: str | None = None,
        cutoffs: Cutoffs = None,
    ) -> pd.DataFrame:
        """What changes between two conditions, as `cislink contrast` writes it.

        Parameters
        ----------
        test, control : str or list of str
            Samples, groups, or values of any one column of the sample sheet. Fold changes are test over control.
        by : str, optional
            That column. By default, the one that has these names.
        covariates : str or list of str
            Columns to allow for, such as the donor.
        table : {"links", "elements", "genes", "factors"}
        without : str or list of str
            Samples or replicates to leave out.
        fdr : float
            The false discovery rate at which a change is called.
        method, cutoffs
            Whose links to join, as in `links`.

        Returns
        -------
        pandas.DataFrame
            The surest changes first. `attrs["methods"]` is a paragraph for a paper.

        Warns
        -----
        UserWarning
            Where an assay has no replicates, and so no p-values.
        """
        from cislink.core.analysis.contrast import description
        from cislink.core.analysis.contrast.contrast import Contrast
        from cislink.core.analysis.contrast.design import design_of

        design = design_of(self, test, control, by, covariates, without)
        contrast = Contrast(self, design, self._links_of(method, cutoffs), fdr)
        changes = contrast.table(table)
        changes.attrs["methods"] = description.methods_paragraph(contrast)
        for caution in description.cautions(contrast):
            warnings.warn(caution, stacklevel=2)
        return changes

    def explain(self, region: str, gene: str, sample: str | None = None) -> pd.DataFrame:
        """Why an element and a gene are, or are not, a link.

        Parameters
        ----------
        region : str
            An element, or a position inside one.
        gene : str
            A symbol or an identifier.
        sample : str, optional
            Only this sample or group.

        Returns
        -------
        pandas.DataFrame
            A row for each method, sample and element, with its `verdict` and the `reason`.
        """
        from cislink.core.analysis.explain import explain

        rows = [
            (
                explanation.method,
                explanation.sample,
                str(explanation.region),
                explanation.gene,
                explanation.verdict,
                " ".join(explanation.sentences),
            )
            for explanation in explain(self, region, gene, sample)
        ]
        return pd.DataFrame(rows, columns=["method", "sample", "element", "gene", "verdict", "reason"])

    def variants(
        self,
        variants: Source | Iterable[str],
        table: str = "variants",
        *,
        genome: str | None = None,
        chain: str | Path | None = None,
        weights: str | None = None,
        trait: str | None = None,
        method: str | None = None,
        sample: str | None = None,
        cutoffs: Cutoffs = None,
    ) -> pd.DataFrame:
        """The genes and cell types that variants may act on, as `cislink variants` writes them.

        Parameters
        ----------
        variants : str, Path, DataFrame or list of str
            A file or a table of variants, or a list of positions or rsIDs.
        table : {"variants", "genes", "cell-types", "gene-sets"}
        genome, chain : optional
            The variants' genome build if it is not the study's, and a chain file that lifts them.
        weights : str, optional
            The column of probabilities, or "equal".
        trait : str, optional
            Only this trait, or those that contain these words.
        method, sample, cutoffs
            Whose links to use, as in `links`.

        Returns
        -------
        pandas.DataFrame
            `attrs["notes"]` says which build and weights were assumed, and what was set aside.
        """
        from cislink.core.analysis.evidence.variant_lists import read_list
        from cislink.core.analysis.evidence.variants import variant_table

        ledger = Ledger()
        if isinstance(variants, list | tuple | set | pd.Series | pd.Index | np.ndarray):
            variants = pd.DataFrame(list(variants))
        with staged_data() as stage:
            file, lift = stage.file(variants, "variants"), stage.file(chain, "chain")
            source = VariantSource.model_construct(file=file, genome=genome, chain=lift, weights=weights)
            placed = read_list(self, source, ledger).of_trait(trait)
        rows = variant_table(self, placed, table, method, sample, cutoffs)
        return _with_notes(rows, ledger, placed.build_statement, placed.weight_statement)

    def benchmark(
        self,
        crispr: Source | None = None,
        *,
        eqtl: Source | None = None,
        genome: str | None = None,
        chain: str | Path | None = None,
        sample: str | None = None,
        by_gene: bool = False,
    ) -> pd.DataFrame:
        """Each method, and distance alone, against CRISPR results or eQTLs, as `cislink benchmark` writes it.

        Parameters
        ----------
        crispr, eqtl : str, Path or DataFrame, optional
            One of them. By default, the study's own.
        genome, chain : optional
            Their genome build if it is not the study's, and a chain file that lifts them.
        sample : str, optional
            The study's name for the cell type that was perturbed.
        by_gene : bool
            Resample whole genes for the intervals, not single pairs.

        Returns
        -------
        pandas.DataFrame
            A row a method. `attrs["notes"]` says what was set aside.
        """
        from cislink.core.analysis.evidence.benchmark import benchmark

        ledger = Ledger()
        with staged_data() as stage:
            files = stage.file(crispr, "crispr"), stage.file(eqtl, "eqtl")
            tested = benchmark(self, *files, genome, stage.file(chain, "chain"), sample, ledger)
        return _with_notes(tested.table(by_gene), ledger)

    def factors(self, sample: str | None = None) -> pd.DataFrame:
        """Each sample's transcription factors, ranked, as `cislink factors` writes them.

        Parameters
        ----------
        sample : str, optional
            Only this sample or group.

        Returns
        -------
        pandas.DataFrame
            A row a sample and factor, with its `rank` and the evidence.
        """
        from cislink.core.analysis.factors.ranking import factor_table

        return factor_table(self, sample)

    def targets(
        self,
        sample: str | None = None,
        factor: str | None = None,
        gene: str | None = None,
        *,
        method: str | None = None,
        cutoffs: Cutoffs = None,
    ) -> pd.DataFrame:
        """Paths from a factor, through an element with its site, to a gene. A site is no proof of regulation.

        Parameters
        ----------
        sample, factor, gene : str, optional
            Only this sample's links, this factor's targets, or this gene's factors.
        method, cutoffs
            Whose links to follow, as in `links`.

        Returns
        -------
        pandas.DataFrame
        """
        from cislink.core.analysis.factors.targets import target_table

        return target_table(self, self._links_of(method, cutoffs), sample, factor, gene)

    def specific(
        self, sample: str | None = None, *, method: str | None = None, cutoffs: Cutoffs = None
    ) -> pd.DataFrame:
        """The genes that are more linked and more expressed in each sample, as `cislink specific` writes them.

        Parameters
        ----------
        sample : str, optional
            Only this sample or group.
        method, cutoffs
            Whose links to weigh, as in `links`.

        Returns
        -------
        pandas.DataFrame
            A row a sample and gene, with its `rank` and the evidence.
        """
        from cislink.core.analysis.specific import specific_table

        return specific_table(self, self._links_of(method, cutoffs), sample)

    def _figure(self, drawn: dict[str, Any]) -> Figure:
        from plotly.graph_objects import Figure

        from cislink.components.figures.still import still
        from cislink.components.figures.theme import marked_simulated

        return Figure(still(marked_simulated(drawn) if self.simulated else drawn))

    def plot_locus(
        self,
        query: str = "",
        *,
        method: str | None = None,
        sample: str | None = None,
        stack: Sequence[str] | Mapping[str, Sequence[str]] = (),
        region: str | None = None,
        element: str | None = None,
        hide: Sequence[str] | None = None,
        order: Sequence[str] = (),
        versus: str | None = None,
        cutoffs: Cutoffs = None,
    ) -> Figure:
        """The figure of the Locus page.

        Parameters
        ----------
        query : str
            A gene, a region or an rsID.
        method, sample, cutoffs
            Whose links to draw, as in `links`.
        stack : list of str, or dict
            Samples or groups to draw one above another. A dict gives your own groups: `{"late": ["P7", "P8"]}`.
        region : str, optional
            The window. By default, it fits the gene's links.
        element : str, optional
            An element to single out, as `chr1:100-200`.
        hide, order : list of str, optional
            Tracks to leave out, and to put first: such as "hic", "domains", "links", "samples" and "genes".
        versus : str, optional
            A second method, whose links are drawn below.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from cislink.components.figures.locus_plot import plot_locus

        drawn = plot_locus(
            self,
            query,
            method=method,
            cutoffs=cutoffs,
            sample=sample,
            stack=stack,
            region=region,
            element=element,
            hide=hide,
            order=order,
            versus=versus,
        )
        return self._figure(drawn)

    def plot_network(
        self, sample: str | None = None, query: str = "", *, method: str | None = None, cutoffs: Cutoffs = None
    ) -> Figure:
        """The figure of the Network page. With no arguments, it is a telling component of the static network.

        Parameters
        ----------
        sample : str, optional
            A sample or a group. Alone, it gives its leading factors, their enhancers and its specific genes.
        query : str, optional
            A gene, region or rsID to draw the surroundings of, with the sample's active links lit.
        method, cutoffs
            Whose links to draw, as in `links`.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from cislink.components.pages.network.figure import page_figure

        return self._figure(page_figure(self, self._links_of(method, cutoffs), sample, query))

    def serve(self, port: int = 0, *, browser: bool = True) -> Dashboard:
        """Starts the dashboard in the background, for this computer only, so that the notebook stays usable.

        Parameters
        ----------
        port : int
            By default, any free one.
        browser : bool
            Whether to open it in a browser.

        Returns
        -------
        Dashboard
            It has the `address`, and `stop()`. A notebook shows it as a link.
        """
        from cislink.app import Dashboard

        dashboard = Dashboard([self], port=port)
        dashboard.start()
        if browser:
            dashboard.open_in_browser()
        return dashboard


def run(
    toml: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
) -> Study:
    """Predict links, write a results folder, and open it.

    Parameters
    ----------
    toml : str, Path or dict
        A study file, or a dict with the same keys. In a dict, paths start from the working folder, and a DataFrame,
        PyRanges, AnnData or MuData can stand in for a file.
    out : str or Path
        The results folder.
    jobs : int, optional
        How many workers. By default one a core, up to 8.
    scheduler : str, optional
        The address of a Dask cluster.
    cache : bool
        Whether to keep costly steps in your cache folder, for the next run.

    Returns
    -------
    Study

    Raises
    ------
    InputError
        For bad input, with the message that the command line would print.
    """
    from cislink.core.pipeline import run_study
    from cislink.core.step_cache import StepCache
    from cislink.core.workers import Workers

    if jobs is not None and (not isinstance(jobs, Integral) or jobs < 1):
        raise InputError(f"jobs must be 1 or more, not {jobs!r}. Leave it out for one worker a core.")
    workers = Workers(jobs, scheduler=scheduler, cache=StepCache() if cache else None)
    with staged_data() as stage:
        run_study(stage.filed(toml, "") if isinstance(toml, Mapping) else user_path(toml), user_path(out), workers)
    return open(out)


def open(results: str | Path) -> Study:
    """Open a results folder.

    Parameters
    ----------
    results : str or Path

    Returns
    -------
    Study
    """
    return Study(user_path(results))


def to_pyranges(table: pd.DataFrame) -> Any:
    """Any of cislink's tables of intervals as a PyRanges, with all its columns. It needs the package pyranges.

    Parameters
    ----------
    table : pandas.DataFrame
        With `chrom`, `start` and `end`. Genes keep their strand. A link's interval is its element, which has none.

    Returns
    -------
    pyranges.PyRanges
    """
    try:
        import pyranges
    except ImportError as error:
        raise ImportError("cislink.to_pyranges needs pyranges. Run: pip install pyranges") from error
    if lacking := [name for name in COORDINATES if name not in table]:
        raise InputError(f"The table has no intervals: it lacks {listed(lacking)}.")
    names = {"chrom": "Chromosome", "start": "Start", "end": "End"}
    if "element_class" not in table:
        names["strand"] = "Strand"
    return pyranges.PyRanges(table.reset_index(drop=table.index.name is None).rename(columns=names))
