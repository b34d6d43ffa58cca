// The corrections so far, with their history. The browser keeps them under the result's digest.
// Speakers that the user adds are numbered on from the result's own. Those with one name are one person.

const STORAGE_KEY = `uoclust ${data.file.result} ${data.order}`, MOST_UNDONE = 100;
const blankEdits = () => ({ names: {}, joins: {}, moves: {}, added: [], dismissed: {} });
let edits = blankEdits(), past = [], lastStep = null, isStored = true;
let people; // by speaker: the first speaker of the same person
let totals; // by person

const normalName = (text) => text.replace(/[\s\p{Cc}]+/gu, " ").trim().normalize("NFC");
const isAutomatic = (name) => /^spk\d+$/.test(name);
const isAdded = (speaker) => speaker >= data.speakers.length;
const firstName = (speaker) => data.speakers[speaker]?.name ?? edits.added[speaker - data.speakers.length];
const rootOf = (speaker) => edits.joins[speaker] ?? speaker;
const nameOf = (speaker) => (speaker === NOBODY ? "nobody" : edits.names[rootOf(speaker)] ?? firstName(rootOf(speaker)));
const personOf = (speaker) => (speaker === NOBODY ? NOBODY : people[speaker]);
const speakerAt = (row) => personOf(edits.moves[row] ?? data.speakerOf[row]);
const partsOf = (speaker) => range(0, people.length).filter((other) => people[other] === people[speaker]);
const correctionCount = () => [edits.names, edits.joins, edits.moves].flatMap(Object.keys).length;

function settle() {
  const firsts = new Map();
  people = range(0, data.speakers.length + edits.added.length).map((speaker) => {
    const name = nameOf(speaker).normalize("NFC");
    if (!firsts.has(name)) firsts.set(name, speaker);
    return firsts.get(name);
  });
  totals = people.map(() => ({ count: 0, seconds: 0 }));
  data.lengths.forEach((seconds, row) => {
    const total = totals[speakerAt(row)];
    if (!total) return;
    total.count += 1;
    total.seconds += seconds ?? 0;
  });
  refreshPage();
}

function store() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify({ edits, past }));
    isStored = true;
  } catch {
    isStored = false;
  }
}

function restore() {
  try {
    const stored = JSON.parse(localStorage.getItem(STORAGE_KEY));
    if (stored) ({ edits, past } = stored);
  } catch {
    isStored = false;
  }
  lastStep = null;
  settle();
}

// Changes with the same `step`, like the letters of one name, are undone together.
function edit(change, step = null) {
  if (!step || step !== lastStep) past = [...past.slice(1 - MOST_UNDONE), structuredClone(edits)];
  lastStep = step;
  change();
  store();
  settle();
}

function undo() {
  [edits, lastStep] = [past.pop(), null];
  store();
  settle();
}

function rename(speaker, name) {
  const root = rootOf(speaker);
  if (name && name !== firstName(root)) edits.names[root] = name;
  else delete edits.names[root];
}

// A name that somebody gave outlasts an automatic one.
function join(source, target) {
  if (people[source] === people[target]) return;
  if (isAutomatic(nameOf(target)) && !isAutomatic(nameOf(source))) [source, target] = [target, source];
  const root = rootOf(target);
  for (const part of partsOf(source)) {
    edits.joins[part] = root;
    delete edits.names[part];
  }
}

function move(rows, speaker) {
  for (const row of rows) edits.moves[row] = speaker;
}

// The speaker with this name or id, if there is one.
function speakerCalled(name) {
  const all = range(0, people.length);
  return all.find((speaker) => nameOf(speaker) === name) ?? all.find((speaker) => data.speakers[speaker]?.id === name);
}

const addSpeaker = (name) => data.speakers.length + edits.added.push(name) - 1;
