// Moving along a genomic axis, whose figure gives its chromosome, unit and limits in `layout.meta`.
// The wheel scrolls the page. With Ctrl or ⌘, as a trackpad's pinch also sends it, it zooms a locus or a network.
(() => {
  const REST_MS = 250;
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const shownBases = (plot) => plot.layout.xaxis.range.map((side) => side * plot.layout.meta.unit);
  let timer;

  // Shows a window at once, moved back onto the chromosome if need be. Returns the target that loads it.
  const show = (plot, from, span) => {
    const { chrom, unit, length } = plot.layout.meta;
    const start = Math.round(clamp(from, 0, Math.max(length - span, 0)));
    const end = start + Math.round(span);
    Plotly.relayout(plot, { "xaxis.range": [start / unit, end / unit] });
    return `?${new URLSearchParams({ at: `${chrom}:${start}-${end}` })}`;
  };

  window.cislink.dragged = (plot) => {
    const [start, end] = shownBases(plot);
    cislink.go(show(plot, start, end - start));
  };

  const zoomLocus = (plot, event) => {
    const [start, end] = shownBases(plot);
    const { left, width } = plot.querySelector(".nsewdrag").getBoundingClientRect();
    const pointer = clamp((event.clientX - left) / width, 0, 1);
    const span = clamp((end - start) * Math.exp(clamp(event.deltaY, -40, 40) / 100), ...plot.layout.meta.spans);
    const target = show(plot, start + pointer * (end - start - span), span);
    clearTimeout(timer);
    timer = setTimeout(() => location.pathname === "/locus" && cislink.go(target), REST_MS);
  };

  const onWheel = (event) => {
    const plot = event.target.closest?.("#tracks .js-plotly-plot");
    if (!event.ctrlKey && !event.metaKey) {
      if (event.target.closest?.(".network")) event.stopPropagation();
    } else if (plot) {
      event.preventDefault();
      zoomLocus(plot, event);
    }
  };
  window.addEventListener("wheel", onWheel, { capture: true, passive: false });
})();
