// Draws each plot from the JSON that it names, in the page's own colours and type.
for (const element of document.querySelectorAll(".plot")) {
  const data = JSON.parse(document.getElementById(element.dataset.source).textContent);
  const figure = () => {
    const { traces, layout } = FIGURES[data.kind](data);
    const font = { family: getComputedStyle(element).fontFamily, size: 12, color: colour("ink") };
    return { data: traces, layout: { font, paper_bgcolor: colour("paper"), plot_bgcolor: colour("paper"), ...layout } };
  };
  const draw = () => Plotly.react(element, { ...figure(), config: { displayModeBar: false, responsive: true } });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();

  const buttons = Object.assign(document.createElement("div"), { className: "savers" });
  for (const format of ["svg", "png"]) {
    const button = Object.assign(document.createElement("button"), { className: "plain", textContent: format.toUpperCase() });
    button.ariaLabel = `Save ${data.title} as ${button.textContent}`;
    button.onclick = () => {
      const titled = figure();
      Object.assign(titled.layout, { title: { text: asText(data.title), font: { size: 14 } }, margin: { ...titled.layout.margin, t: 64 } });
      const size = { width: element.clientWidth, height: titled.layout.height + 60, scale: format === "png" ? 3 : 1 };
      Plotly.downloadImage(titled, { format, filename: element.dataset.source, ...size });
    };
    buttons.append(button);
  }
  element.after(buttons);
}
