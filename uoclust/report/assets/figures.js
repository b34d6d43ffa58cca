// The sampler's traces, and the scores against a reference.

function tracePlot(title, column) {
  const shape = (tag, attributes, ...children) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  };
  const rows = data.traces.flat(), values = rows.map((row) => row[column]);
  const low = Math.min(...values), high = Math.max(...values), sweeps = Math.max(...rows.map((row) => row[0]));
  const y = (value) => (high > low ? 105 - (80 * (value - low)) / (high - low) : 65);
  const label = (x, top, text) => shape("text", { x, y: top, "text-anchor": "end" }, text);
  const lines = data.traces.map((chain, index) => shape("polyline", {
    points: chain.map((row) => `${90 + (400 * (row[0] - 1)) / Math.max(1, sweeps - 1)},${y(row[column])}`).join(" "),
    fill: "none", stroke: colour(index), "stroke-width": 1.5,
  }));
  const limits = [...new Set([low, high])].map((value) => label(82, y(value) + 4, Math.round(value).toLocaleString("en")));
  return shape("svg", { viewBox: "0 0 500 130", role: "img", "aria-label": title },
    shape("text", { x: 90, y: 12 }, title), ...limits, label(490, 124, `sweep ${sweeps}`), ...lines);
}

const SCORES = {
  acp: ["ACP", "average cluster purity: 1 if no cluster mixes people"],
  asp: ["ASP", "average speaker purity: 1 if nobody is split"],
  k: ["K", "the geometric mean of ACP and ASP; 1 is best"],
  ari: ["ARI", "adjusted Rand index: 0 by chance, 1 at best"],
  nmi: ["NMI", "normalised mutual information; 1 is best"],
  der: ["DER", "diarization error rate: the sum of the next three; 0 is best"],
  miss: ["Missed", "speech given to nobody"],
  false_alarm: ["False alarm", "speech found where there is none"],
  confusion: ["Confusion", "speech given to the wrong speaker"],
  jer: ["JER", "Jaccard error rate: each true speaker counts alike; 0 is best"],
};

function showComparison({ scores, method, unit, mixed, split }) {
  const isTimed = unit === "seconds";
  const scope = isTimed
    ? `${clock(scores.seconds)} scored in ${counted(scores.recordings, "recording")}`
    : `${counted(scores.clusters, "cluster")} for ${counted(scores.speakers, "true speaker")}`;
  byId("scoring").textContent = `${scope}. ${method} Amounts in brackets are ${unit}.`;
  for (const [key, [name, meaning]] of Object.entries(SCORES).filter(([key]) => key in scores)) {
    const value = isTimed ? `${scores[key].toFixed(2)}%` : scores[key].toFixed(3);
    byId("scores").append(make("div", {}, make("dt", {}, name), make("dd", {}, make("b", {}, value), quiet(meaning))));
  }
  const item = ([name, parts]) =>
    make("li", {}, make("b", {}, name), `: ${parts.map(([part, amount]) => `${part} (${amount})`).join(", ")}`);
  for (const [id, rows] of Object.entries({ mixed, split })) {
    byId(id).append(...(rows.length ? rows.map(item) : [make("li", {}, "None")]));
  }
}
