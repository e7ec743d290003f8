// Draws a report's figures into their places, which stand in the same order.
JSON.parse(document.getElementById("figures").textContent).forEach(({ data, layout }, place) => {
  const config = { displayModeBar: false, showSendToCloud: false, showTips: false, doubleClick: false };
  Plotly.newPlot(document.querySelectorAll(".figure")[place], data, layout, config);
});
