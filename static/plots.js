// What the plots share: the page's own colours and type.
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads some HTML in its labels.
export const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Draws each element from the JSON that it names, and again when light turns to dark.
export function drawEach(selector, figure) {
  const drawAll = () =>
    document.querySelectorAll(selector).forEach((element) => {
      const { traces, layout } = figure(JSON.parse(document.getElementById(element.dataset.source).textContent));
      const page = {
        font: { family: getComputedStyle(element).fontFamily, size: 12, color: colour("ink") },
        paper_bgcolor: "rgba(0,0,0,0)",
        plot_bgcolor: "rgba(0,0,0,0)",
      };
      Plotly.react(element, traces, { ...page, ...layout }, { displayModeBar: false, responsive: true });
    });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  drawAll();
}
