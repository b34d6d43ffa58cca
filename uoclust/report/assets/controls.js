// The controls that several parts of the page share.

const MOST_OFFERED = 8, RESERVED = "nospeech";
const FLAG_WORDS = { multiple: "several voices", short: "short", duplicate: "a copy", nospeech: "no speech", excluded: "excluded" };

function dot(speaker) {
  const element = make("span", { className: "dot" });
  element.style.background = colour(speaker);
  return element;
}

const badge = (speaker) => make("b", { className: "badge" }, dot(personOf(speaker)), make("bdi", {}, nameOf(speaker)));
const liveBadge = (which) => live(make("span", {}), (element) => element.replaceChildren(badge(which())));
const playButtons = (rows) => rows.slice(0, 3).map((row) => playButton(soundOfRow(row)));
const examplesOf = (speaker) => data.speakers[speaker]?.examples ?? [];

// Asks for a speaker, and makes a correction of the answer. `useName` takes a name that nobody has.
function chooseSpeaker(title, useSpeaker, useName) {
  const dialog = byId("chooser"), input = byId("chosen");
  const choose = (name, speaker = speakerCalled(name)) => {
    dialog.close();
    edit(() => (speaker === undefined ? useName(name) : useSpeaker(speaker)));
  };
  input.oninput = () => {
    const name = normalName(input.value), wanted = folded(name);
    const matches = [...new Set(people)].filter((person) => folded(nameOf(person)).includes(wanted));
    const offer = (person) =>
      make("li", {}, button(badge(person), () => choose(nameOf(person), person)), ...playButtons(examplesOf(person)));
    byId("offers").replaceChildren(...matches.slice(0, MOST_OFFERED).map(offer));
    byId("choose").disabled = !name || name === RESERVED;
    byId("choose").textContent = name && speakerCalled(name) === undefined ? "Use this new name" : "Choose";
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    byId("choose").click();
  };
  byId("choose").onclick = () => choose(normalName(input.value));
  byId("cancel").onclick = () => dialog.close();
  byId("chooser-title").textContent = title;
  input.value = "";
  input.oninput();
  dialog.showModal();
}

function moveButton(rows) {
  const what = rows.length === 1 ? data.ids[rows[0]] : counted(rows.length, data.unit);
  const ask = () => chooseSpeaker(`Move ${what} to`, (speaker) => move(rows, speaker), (name) => move(rows, addSpeaker(name)));
  return button("Move…", ask, { className: "move", ariaLabel: `Move ${what}` });
}

function excludeButton(rows) {
  const element = button("Exclude", () => edit(() => move(rows, NOBODY)), { className: "exclude" });
  element.ariaLabel = `Exclude ${rows.length === 1 ? data.ids[rows[0]] : counted(rows.length, data.unit)}`;
  return live(element, () => (element.ariaDisabled = rows.every((row) => speakerAt(row) === NOBODY)));
}

function clipRow(row) {
  const length = data.lengths[row], confidence = data.confidence[row];
  const facts = [
    ...(length === null ? [] : [`${length.toFixed(1)} s`]),
    ...(confidence === null || data.speakerOf[row] === NOBODY ? [] : [`${percent(confidence)} sure`]),
    ...(data.flags[row] ?? []).map((flag) => FLAG_WORDS[flag] ?? flag),
  ];
  const about = group("about", make("bdi", { className: "id" }, data.ids[row]), " ", liveBadge(() => speakerAt(row)), " ",
    quiet(facts.join(" · ")));
  return make("li", { className: "clip" }, playButton(soundOfRow(row)), about,
    group("actions", moveButton([row]), excludeButton([row])));
}
