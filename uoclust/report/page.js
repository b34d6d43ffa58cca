"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const typedNames = new Map();
const colour = (speaker) => `hsl(${(215 + speaker * 137.508) % 360} 68% ${[46, 58, 36][speaker % 3]}%)`;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function clock(seconds) {
  const whole = Math.round(seconds);
  const two = (value) => String(value % 60).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`}:${two(whole)}`;
}

function swatch(className, speaker, width = "") {
  const element = make("span", { className });
  Object.assign(element.style, { background: colour(speaker), width });
  return element;
}

const nameCell = (speaker) => make("td", {}, swatch("dot", speaker), data.speakers[speaker].name);

function stopPlaying() {
  byId("player").pause();
  document.querySelector(".playing")?.classList.remove("playing");
}

function clipCell(keys, clips = data.clips) {
  const button = (key) => make("button", {
    title: key,
    ariaLabel: `Play ${key}`,
    onclick({ target }) {
      const wasPlaying = target.classList.contains("playing");
      stopPlaying();
      if (wasPlaying) return;
      target.classList.add("playing");
      byId("player").src = `data:audio/mpeg;base64,${clips[key]}`;
      byId("player").play().catch(() => target.classList.remove("playing"));
    },
  }, "▶");
  return make("td", {}, ...keys.filter((key) => Object.hasOwn(clips, key)).map(button));
}

// Draws only a page of a long list at a time, and only the rows that the search box matches.
function pagedList(labels, drawRow, pageSize, container, search, more) {
  let waiting;
  const showPage = () => {
    container.append(...waiting.splice(0, pageSize).map(drawRow));
    more.hidden = !waiting.length;
  };
  search.oninput = () => {
    const wanted = search.value.toLowerCase();
    waiting = [...labels.keys()].filter((index) => labels[index].toLowerCase().includes(wanted));
    container.replaceChildren();
    showPage();
  };
  more.onclick = showPage;
  search.oninput();
}

function speakerRow(index) {
  const speaker = data.speakers[index];
  const name = make("input", {
    value: typedNames.get(index) ?? "",
    ariaLabel: `Name of ${speaker.name}`,
    oninput() {
      if (name.value.trim()) typedNames.set(index, name.value);
      else typedNames.delete(index);
      byId("save").disabled = !typedNames.size;
    },
  });
  const bar = swatch("bar", index, `${(80 * speaker.seconds) / data.speakers[0].seconds}px`);
  return make("tr", {}, nameCell(index), make("td", {}, clock(speaker.seconds), bar),
    make("td", { className: "number" }, speaker.count.toLocaleString("en")),
    clipCell(speaker.typical), clipCell(speaker.doubtful), make("td", {}, name));
}

function suspectRow({ probability, kind, speaker, other_speaker: other, utterances, other_utterances: others }) {
  const doubt = {
    mislabelled: `${utterances[0]} may not be ${speaker}${other ? `, but ${other}` : ""}`,
    same_person: `${speaker} and ${other} may be one person`,
    two_people: `${speaker} may be two people`,
    leak: `${speaker} may be ${other} of the other set`,
  }[kind];
  return make("tr", {}, make("td", { className: "number" }, probability.toFixed(2)), make("td", {}, doubt),
    clipCell(utterances), clipCell(others, kind === "leak" ? data.otherClips : data.clips));
}

function saveNames() {
  const lines = [...typedNames].flatMap(([index, name]) =>
    data.speakers[index].sure.map((key) => `${key} ${name.trim().replace(/[\s\p{Cc}]+/gu, " ")}\n`));
  const href = URL.createObjectURL(new Blob(lines.sort(), { type: "application/octet-stream" }));
  make("a", { href, download: "known_utt2spk" }).click();
}

function drawMap() {
  const canvas = byId("map-canvas"), pen = canvas.getContext("2d");
  const place = ([x, y]) => [20 + x * (canvas.width - 40), 20 + y * (canvas.height - 40)];
  const hint = `${data.map.length.toLocaleString("en")} ${data.unit}, with similar voices close together. Point at one to see whose it is.`;
  const draw = (chosen) => {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    for (const point of data.map) {
      pen.globalAlpha = !chosen || chosen[2] === point[2] ? 0.8 : 0.12;
      pen.fillStyle = colour(point[2]);
      pen.beginPath();
      pen.arc(...place(point), data.map.length > 400 ? 5 : 8, 0, 2 * Math.PI);
      pen.fill();
    }
    byId("map-caption").textContent = chosen ? `${chosen[3]}: ${data.speakers[chosen[2]].name}` : hint;
  };
  canvas.onmousemove = (event) => {
    const scale = canvas.width / canvas.clientWidth;
    const distance = (point) => Math.hypot(place(point)[0] - event.offsetX * scale, place(point)[1] - event.offsetY * scale);
    const nearest = data.map.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    draw(distance(nearest) < 25 ? nearest : null);
  };
  canvas.onmouseleave = () => draw(null);
  draw(null);
}

function timelineRow(index) {
  const [recording, flat] = data.timelines[index];
  const turns = Array.from({ length: flat.length / 3 }, (_, turn) => flat.slice(3 * turn, 3 * turn + 3));
  const end = turns.reduce((latest, [start, length]) => Math.max(latest, start + length), 1);
  const lanes = [...new Set(turns.map((turn) => turn[2]))].sort((a, b) => a - b).slice(0, 40);
  const left = 200, width = 2380, height = 30;
  const canvas = make("canvas", { width: 2600, height: height * (lanes.length + 1) }), pen = canvas.getContext("2d");
  Object.assign(pen, { font: "22px system-ui, sans-serif", fillStyle: "#566072" });
  lanes.forEach((speaker, lane) => pen.fillText(data.speakers[speaker].name, 0, lane * height + 21, left - 10));
  for (let tick = 0; tick <= 5; tick++) {
    pen.textAlign = tick === 0 ? "left" : tick === 5 ? "right" : "center";
    pen.fillText(clock((end * tick) / 500), left + (width * tick) / 5, canvas.height - 4);
  }
  for (const [start, length, speaker] of turns) {
    pen.fillStyle = colour(speaker);
    pen.fillRect(left + (width * start) / end, lanes.indexOf(speaker) * height + 3, Math.max(1, (width * length) / end), height - 6);
  }
  return make("div", { className: "timeline" }, make("b", {}, recording), canvas);
}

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

function showComparison({ scores, method, unit, mixed, split }) {
  byId("scoring").textContent = `${method} Amounts are ${unit}.`;
  for (const [name, value] of Object.entries(scores)) {
    const shown = Number.isInteger(value) && name.length > 4 ? value.toLocaleString("en") : value.toFixed(unit === "seconds" ? 2 : 3);
    byId("scores").append(make("div", {}, make("dt", {}, name.length <= 3 ? name.toUpperCase() : name.replace("_", " ")), make("dd", {}, shown)));
  }
  for (const [id, rows] of Object.entries({ mixed, split })) {
    const item = ([name, parts]) => make("li", {}, make("b", {}, name), `: ${parts.map(([part, amount]) => `${part} (${amount})`).join(", ")}`);
    byId(id).append(...(rows.length ? rows.map(item) : [make("li", {}, "None")]));
  }
}

const total = (field) => data.speakers.reduce((sum, speaker) => sum + speaker[field], 0);
document.title = byId("title").textContent = `Speakers in ${data.title}`;
byId("lead").textContent = `${data.speakers.length.toLocaleString("en")} speakers, ${total("count").toLocaleString("en")} ${data.unit}, ` +
  `${clock(total("seconds"))} of speech. Method: ${data.method}.`;
byId("notes").append(...data.notes.map((note) => make("li", {}, note)));
byId("unit").textContent = data.unit[0].toUpperCase() + data.unit.slice(1);
byId("save").onclick = saveNames;
byId("player").onended = stopPlaying;
pagedList(data.speakers.map((speaker) => speaker.name), speakerRow, 100, byId("speaker-rows"), byId("find-speaker"), byId("more-speakers"));
pagedList(data.timelines.map(([name]) => name), timelineRow, 8, byId("timeline-rows"), byId("find-recording"), byId("more-recordings"));
byId("pair-rows").append(...data.pairs.map(([first, second, cosine]) => make("tr", {},
  ...[first, second].flatMap((speaker) => [nameCell(speaker), clipCell(data.speakers[speaker].typical)]),
  make("td", { className: "number" }, cosine.toFixed(2)))));
byId("suspect-rows").append(...data.suspects.map(suspectRow));
if (data.map.length) drawMap();
if (data.traces.length) byId("trace-plots").append(tracePlot("Log joint", 1), tracePlot("Clusters", 2));
if (data.comparison) showComparison(data.comparison);
for (const id of ["suspects", "map", "pairs", "timelines", "traces"]) byId(id).hidden = !data[id].length;
byId("comparison").hidden = !data.comparison;
