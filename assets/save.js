// Saving a card's figure as SVG or PNG, in the dashboard and in a report.
(() => {
  // A locus is laid out at this many pixels for a journal's full width, which makes its text 6 to 7.5 points.
  const JOURNAL = { millimetres: 180, pixels: 820, font: { family: "Arial, Helvetica, sans-serif" } };
  const isHotspots = (trace) => trace.marker?.color === "rgba(0,0,0,0)";

  const forJournal = async ({ data, layout }, filename) => {
    // Points that are only there to be clicked would litter a drawing program's canvas.
    const figure = { data: data.filter((trace) => !isHotspots(trace)), layout };
    const size = { width: JOURNAL.pixels, height: layout.height };
    const text = await Plotly.toImage(figure, { format: "svg", imageDataOnly: true, ...size });
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    svg.setAttribute("viewBox", `0 0 ${size.width} ${size.height}`);
    svg.setAttribute("width", `${JOURNAL.millimetres}mm`);
    svg.setAttribute("height", `${((JOURNAL.millimetres * size.height) / size.width).toFixed(2)}mm`);
    const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${filename}.svg` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  };

  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-save]");
    if (!button) return;
    const { save, name, picture } = button.dataset;
    const card = button.closest(".card");
    const figure = picture ? await (await fetch(picture)).json() : card.querySelector(".js-plotly-plot");
    const filename = `cislink-${name}${figure.layout.title?.text === "Simulated data" ? "-simulated" : ""}`;
    const height = figure.clientHeight || figure.layout.height;
    if (save === "svg" && figure.layout.meta?.chrom) {
      await forJournal({ data: figure.data, layout: { ...figure.layout, height, font: JOURNAL.font } }, filename);
    } else {
      const width = figure.clientWidth || card.clientWidth;
      await Plotly.downloadImage(figure, { format: save, filename, width, height, scale: save === "png" ? 3 : 1 });
    }
  });
})();
