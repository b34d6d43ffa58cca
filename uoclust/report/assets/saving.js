// The corrections as a list, as a file, and as the command that applies it.

const MOST_LISTED = 50, MOST_KNOWN = 20;
let savedName = null;

const entriesOf = (table) => Object.entries(table).map(([key, value]) => [Number(key), value]);

function correctionsFile() {
  const names = [], joins = [], moves = [], newSpeakers = [], exclusions = [];
  data.speakers.forEach(({ id }, speaker) => {
    const root = rootOf(speaker);
    if (root !== speaker && !isAdded(root)) joins.push([id, data.speakers[root].id]);
    else if (root !== speaker || speaker in edits.names) names.push([id, nameOf(speaker)]);
  });
  for (const [row, speaker] of entriesOf(edits.moves)) {
    if (speaker === NOBODY) exclusions.push(data.ids[row]);
    else if (isAdded(speaker)) newSpeakers.push([data.ids[row], nameOf(speaker)]);
    else moves.push([data.ids[row], data.speakers[speaker].id]);
  }
  const tables = Object.entries({ names, joins, moves, new_speakers: newSpeakers });
  const parts = Object.fromEntries(tables.map(([field, entries]) => [field, Object.fromEntries(entries)]));
  return `${JSON.stringify({ ...data.file, ...parts, exclusions }, null, 2)}\n`;
}

// Named after its content: a browser numbers a second file of one name, and the command would apply the first.
function correctionsName() {
  let hash = 0x811c9dc5;
  for (const character of correctionsFile()) hash = Math.imul(hash ^ character.codePointAt(0), 0x01000193);
  return `corrections-${(hash >>> 0).toString(16).padStart(8, "0")}.json`;
}

// Each named speaker's surest utterances, and all that were placed by hand.
function knownFile() {
  const sureness = (row) => (row in edits.moves ? 2 : data.confidence[row] ?? 0);
  const isNamed = (row) => speakerAt(row) !== NOBODY && !isAutomatic(nameOf(speakerAt(row)));
  const taken = people.map(() => 0), lines = [];
  for (const row of range(0, data.ids.length).filter(isNamed).sort((a, b) => sureness(b) - sureness(a))) {
    if (row in edits.moves || taken[data.speakerOf[row]]++ < MOST_KNOWN) lines.push(`${data.ids[row]} ${nameOf(speakerAt(row))}\n`);
  }
  return lines.sort().join("");
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
}

// Control characters, and bytes that were not UTF-8, would not survive being copied.
function quoted(word) {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  const asByte = (character) => `'$'\\x${(character.charCodeAt(0) & 0xff).toString(16).padStart(2, "0")}''`;
  return `'${word.replaceAll("'", "'\\''").replace(/[\x00-\x1f\x7f\udc80-\udcff]/gu, asByte)}'`;
}

function ownFolder() {
  try {
    return location.protocol === "file:" ? decodeURIComponent(new URL(".", location).pathname) : "OUT";
  } catch {
    return "OUT";
  }
}

function command() {
  const { home, applying, reporting } = data.command, out = data.command.out ?? ownFolder();
  const line = (...words) => words.map(quoted).join(" ");
  return [
    ...(home ? [line("cd", home)] : []),
    `${line("uoclust", "speakers", out, ...applying)} --apply ~/Downloads/${correctionsName()}`,
    line("uoclust", "report", out, ...reporting),
  ].join(" &&\n");
}

function correctionLines() {
  const placed = ([row, speaker]) => {
    if (speaker === NOBODY) return `${data.ids[row]} is excluded`;
    return `${data.ids[row]} ${speakerAt(row) === personOf(data.speakerOf[row]) ? "stays with" : "moves to"} ${nameOf(speaker)}`;
  };
  return [
    ...entriesOf(edits.names).map(([speaker, name]) => `${firstName(speaker)} is ${name}`),
    ...entriesOf(edits.joins).map(([speaker]) => `${firstName(speaker)} joins ${nameOf(speaker)}`),
    ...entriesOf(edits.moves).map(placed),
  ];
}

function showCorrections() {
  const lines = correctionLines(), rest = lines.length - MOST_LISTED;
  const shown = [...lines.slice(0, MOST_LISTED), ...(rest > 0 ? [`and ${rest} more`] : [])];
  byId("edits").replaceChildren(...shown.map((line) => make("li", {}, line)));
  byId("no-edits").hidden = lines.length > 0;
  byId("applying").hidden = byId("save").disabled = !lines.length;
  byId("save").textContent = lines.length ? `Save ${counted(lines.length, "correction")}` : "Save corrections";
  byId("undo").disabled = !past.length;
  byId("command").textContent = lines.length ? command() : "";
  byId("saved").textContent = savedName === correctionsName() ? "Saved. Now run this" : "Save the file, run this";
  byId("not-stored").hidden = isStored;
}

function startSaving() {
  live(byId("corrections"), showCorrections);
  byId("undo").onclick = undo;
  byId("discard").onclick = () => edit(() => (edits = blankEdits()));
  byId("save").onclick = () => {
    download((savedName = correctionsName()), correctionsFile());
    showCorrections();
    byId("command").scrollIntoView({ block: "nearest" });
  };
  byId("copy").onclick = () => {
    getSelection().selectAllChildren(byId("command"));
    document.execCommand("copy"); // unlike the clipboard API, it works on a page served without TLS
  };
  byId("save-known").hidden = data.unit === "turn";
  byId("save-known").onclick = () => download("known_utt2spk", knownFile());
  addEventListener("beforeunload", (event) => {
    if (!isStored && correctionCount() && savedName !== correctionsName()) event.preventDefault();
  });
}
