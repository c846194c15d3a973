// Each kind of plot, from its data to Plotly's traces and layout. These are classic scripts, as a
// browser loads no module from the files of a static export.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads some HTML in its labels.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const axis = (text) => ({ title: { text }, gridcolor: colour("rule"), zeroline: false, fixedrange: true, automargin: true });
const wide = (more) => ({ height: 440, margin: { l: 8, r: 8, t: 8, b: 8 }, legend: { orientation: "h", yanchor: "bottom", y: 1.02 }, ...more });

// Okabe and Ito's palette, which colour-blind readers can tell apart. The symbols differ too.
const HUES = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "hexagon"];
const DASHES = ["dot", "dashdot", "dash", "solid"];

function forest({ rows, digits, top, paired }) {
  const y = rows.map((_, position) => position);
  const series = (name, key, marker, more = {}) => ({
    name, y, marker,
    x: rows.map((row) => row[key] ?? null),
    mode: "markers",
    cliponaxis: false,
    hovertemplate: `${name} %{x:.${digits}f}<extra></extra>`,
    ...more,
  });
  const outline = (symbol, size, name) => ({ symbol, size, color: colour(name), line: { width: 1.25 } });
  const ends = rows.map((row) => row.interval ?? [null, null]);
  const fills = rows.map((row) => colour(row.verdict === "not distinguishable" ? "paper" : "accent"));
  const points = () => [
    series("Baseline", "baseline", outline("square-open", 7, "muted")),
    series(top, "top", outline("diamond-open", 7, "muted")),
    series("Ceiling", "ceiling", outline("line-ns-open", 10, "ink")),
  ];
  const traces = [
    ...(paired ? [] : points()),
    {
      x: ends.flatMap((pair) => [...pair, null]),
      y: y.flatMap((position) => [position, position, null]),
      mode: "lines",
      line: { color: colour("accent"), width: 2 },
      hoverinfo: "skip",
    },
    series("This entry", "value", { color: fills, size: 8, line: { color: colour("accent"), width: 1.5 } }, {
      customdata: ends,
      hovertemplate: `%{x:.${digits}f} (%{customdata[0]:.${digits}f} to %{customdata[1]:.${digits}f})<extra></extra>`,
    }),
  ];
  const zero = paired ? { zeroline: true, zerolinecolor: colour("ink"), rangemode: "tozero" } : {};
  const layout = {
    height: 36 + 28 * rows.length,
    margin: { l: 8, r: 12, t: 4, b: 28, pad: 4 },
    showlegend: false,
    xaxis: { ...axis(), nticks: 5, tickfont: { color: colour("muted") }, ...zero },
    yaxis: {
      ...axis(),
      range: [rows.length - 0.5, -0.5],
      tickvals: y,
      ticktext: rows.map((row) => asText(row.label) + (row.missing ? "" : ` (${row.n}${row.approximate ? "*" : ""})`)),
      showgrid: false,
    },
    annotations: rows.flatMap((row, position) =>
      row.missing
        ? [{ text: row.missing, xref: "paper", x: 0.5, y: position, showarrow: false, bgcolor: colour("paper"), font: { color: colour("muted") } }]
        : [],
    ),
  };
  return { traces, layout };
}

function curves({ levels, entries, references, splits }) {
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
    const sizes = splits.filter((split) => split.level === level).map((split) => split.test);
    return `${level}<br>${[...new Set([Math.min(...sizes), Math.max(...sizes)])].join("–")} tested`;
  };
  const xaxis = { ...axis("Sparsification"), showgrid: false, tickvals: levels, ticktext: levels.map(tick) };
  const hover = { hovermode: "x unified", hoverlabel: { bgcolor: colour("paper") } };
  return { traces, layout: wide({ ...hover, xaxis, yaxis: axis("Mean squared error × 100") }) };
}

function timeline({ dots, records, own }) {
  const series = (name, rows, style) => ({
    name,
    x: rows.map((row) => row.when),
    y: rows.map((row) => row.score),
    text: rows.map((row) => asText(`${row.team}: ${row.name}`)),
    hovertemplate: "%{text}<br>%{y:.3f}<extra></extra>",
    ...style,
  });
  const [ours, theirs] = (own ? ["accent", "muted"] : ["muted", "accent"]).map(colour);
  const reach = (end) => dots.map((row) => Math.abs((row.interval?.[end] ?? row.score) - row.score));
  const error_y = { visible: !!own, array: reach(1), arrayminus: reach(0), color: ours, thickness: 1.5, width: 0 };
  const latest = [dots.at(-1).when, records.at(-1).when].sort().at(-1);
  const traces = [
    series("The best so far", [...records, { ...records.at(-1), when: latest }], { mode: "lines", line: { shape: "hv", color: theirs, width: 2 } }),
    series(own ? "This team" : "Entries", dots, { mode: "markers", marker: { color: ours, size: own ? 9 : 7, opacity: own ? 1 : 0.6 }, error_y }),
  ];
  return { traces, layout: wide({ xaxis: { ...axis("Time of entry, UTC"), type: "date", showgrid: false }, yaxis: axis("Score") }) };
}

function scatter({ rows }) {
  const known = rows.filter((row) => row.value !== null && row.baseline !== null);
  const every = known.flatMap((row) => [row.value, row.baseline]).sort((a, b) => a - b);
  const diagonal = [every[0], every.at(-1)];
  const traces = [
    { x: diagonal, y: diagonal, mode: "lines", line: { color: colour("muted"), width: 1, dash: "dot" }, hoverinfo: "skip" },
    {
      x: known.map((row) => row.baseline),
      y: known.map((row) => row.value),
      text: known.map((row) => asText(`${row.perturbation}, ${row.panel}`)),
      mode: "markers",
      marker: { color: colour("accent"), size: 6, opacity: 0.6 },
      hovertemplate: "%{text}<br>%{y:.3f} against %{x:.3f}<extra></extra>",
    },
  ];
  return { traces, layout: wide({ showlegend: false, xaxis: axis("Baseline"), yaxis: axis("This entry") }) };
}

const FIGURES = { forest, curves, timeline, scatter };
