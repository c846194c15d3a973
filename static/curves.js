// Error against sparsification, with standard errors over the replicate splits.
import { asText, colour, drawEach } from "./plots.js";

// Okabe and Ito's palette, which colour-blind readers can tell apart. The symbols differ too.
const HUES = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "hexagon"];
const DASHES = ["dot", "dashdot", "dash", "solid"];

const range = (numbers) => [...new Set([Math.min(...numbers), Math.max(...numbers)])].join("–");

drawEach(".curves", ({ levels, entries, references, splits }) => {
  const series = ({ name, means, errors }, hue, style) => ({
    name: asText(name),
    x: levels,
    y: means,
    error_y: { array: errors, color: hue, thickness: 1, width: 3 },
    hovertemplate: "%{y:.3f}",
    ...style,
  });
  const traces = [
    ...entries.map((entry, i) => {
      const hue = entries.length > 1 ? HUES[i] : colour("accent");
      return series(entry, hue, { mode: "lines+markers", line: { color: hue, width: 2 }, marker: { symbol: SYMBOLS[i], size: 8 } });
    }),
    ...references.map((row, i) =>
      series(row, colour("muted"), { mode: "lines", line: { color: colour("muted"), width: 1.25, dash: DASHES.at(i - references.length) } }),
    ),
  ];
  const tick = (level) => {
    const own = splits.filter((split) => split.level === level);
    return `${level}<br>${range(own.map((split) => split.test))} tested`;
  };
  const axis = (text) => ({ title: { text }, gridcolor: colour("rule"), zeroline: false, fixedrange: true, automargin: true });
  const layout = {
    height: 460,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("paper") },
    legend: { orientation: "h", yanchor: "bottom", y: 1.02 },
    xaxis: { ...axis("Sparsification"), showgrid: false, tickvals: levels, ticktext: levels.map(tick) },
    yaxis: axis("Mean squared error × 100"),
  };
  return { traces, layout };
});
