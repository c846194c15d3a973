// Each metric's forest plot.
import { asText, colour, drawEach } from "./plots.js";

drawEach(".forest", ({ rows, digits, top }) => {
  const y = rows.map((_, position) => position);
  const series = (name, key, marker, more = {}) => ({
    name, y, marker,
    x: rows.map((row) => row[key] ?? null),
    type: "scatter",
    mode: "markers",
    cliponaxis: false,
    hovertemplate: `${name} %{x:.${digits}f}<extra></extra>`,
    ...more,
  });
  const outline = (symbol, size, name) => ({ symbol, size, color: colour(name), line: { width: 1.25 } });
  const ends = rows.map((row) => row.interval ?? [null, null]);

  const traces = [
    series("Baseline", "baseline", outline("square-open", 7, "muted")),
    series(top, "top", outline("diamond-open", 7, "muted")),
    series("Ceiling", "ceiling", outline("line-ns-open", 10, "ink")),
    {
      name: "95% interval",
      x: ends.flatMap((pair) => [...pair, null]),
      y: y.flatMap((position) => [position, position, null]),
      mode: "lines",
      line: { color: colour("accent"), width: 2 },
      hoverinfo: "skip",
    },
    series("This entry", "value", { color: colour("accent"), size: 9 }, {
      customdata: ends,
      hovertemplate: `%{x:.${digits}f} (%{customdata[0]:.${digits}f} to %{customdata[1]:.${digits}f})<extra></extra>`,
    }),
  ];
  const layout = {
    height: 36 + 28 * rows.length,
    margin: { l: 8, r: 12, t: 4, b: 28, pad: 4 },
    showlegend: false,
    xaxis: { gridcolor: colour("rule"), zeroline: false, nticks: 5, fixedrange: true, tickfont: { color: colour("muted") } },
    yaxis: {
      range: [rows.length - 0.5, -0.5],
      tickvals: y,
      ticktext: rows.map((row) => asText(row.label) + (row.missing ? "" : ` (${row.n}${row.approximate ? "*" : ""})`)),
      automargin: true,
      showgrid: false,
      zeroline: false,
      fixedrange: true,
    },
    annotations: rows.flatMap((row, position) =>
      row.missing
        ? [{ text: row.missing, xref: "paper", x: 0.5, y: position, showarrow: false, bgcolor: colour("paper"), font: { color: colour("muted") } }]
        : [],
    ),
  };
  return { traces, layout };
});
