// The wheel scrolls the page. With Ctrl or ⌘, as a trackpad's pinch also sends it, it zooms a locus or a network.
(() => {
  const REST_MS = 250;
  let timer;

  const zoomLocus = (plot, event) => {
    const { chrom, unit, spans } = plot.layout.meta;
    const [start, end] = plot.layout.xaxis.range.map((side) => side * unit);
    const { left, width } = plot.querySelector(".nsewdrag").getBoundingClientRect();
    const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
    const pointer = clamp((event.clientX - left) / width, 0, 1);
    const span = clamp((end - start) * Math.exp(clamp(event.deltaY, -40, 40) / 100), ...spans);
    const from = Math.max(0, start + pointer * (end - start - span));
    // What is drawn stretches at once; the new region is loaded when the wheel rests.
    Plotly.relayout(plot, { "xaxis.range": [from / unit, (from + span) / unit] });
    clearTimeout(timer);
    const at = `${chrom}:${Math.round(from)}-${Math.round(from) + Math.round(span)}`;
    timer = setTimeout(() => location.pathname === "/locus" && cislink.go(`?${new URLSearchParams({ at })}`), REST_MS);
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
