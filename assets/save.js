// Saving a card's figure as SVG or PNG, as it stands on the page.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-save]");
  if (!button) return;
  const { save, name, picture } = button.dataset;
  const card = button.closest(".card");
  const figure = picture ? await (await fetch(picture)).json() : card.querySelector(".js-plotly-plot");
  const simulated = document.querySelector(".simulated") ? "-simulated" : "";
  await Plotly.downloadImage(figure, {
    format: save,
    filename: `cislink-${name}${simulated}`,
    width: figure.clientWidth || card.clientWidth,
    height: figure.clientHeight || figure.layout.height,
    scale: save === "png" ? 3 : 1,
  });
});
