// All speakers and all utterances, and the search through them.

let showSpeakers, showClips, foldedIds;

function nameInput(speaker) {
  const step = `name ${speaker}`;
  const input = make("input", { autocomplete: "off", spellcheck: false, placeholder: "Name", ariaLabel: `Name of ${firstName(speaker)}` });
  const typed = () => edits.names[rootOf(speaker)] ?? (isAutomatic(nameOf(speaker)) ? "" : nameOf(speaker));
  input.oninput = () => {
    const name = normalName(input.value), holder = speakerCalled(name);
    input.setCustomValidity(name === RESERVED ? `"${RESERVED}" marks what has no speaker` : "");
    // An id stands for its speaker's name, unless it is this speaker's own.
    const meant = holder !== undefined && rootOf(holder) !== rootOf(speaker) && name.includes("_") ? nameOf(holder) : name;
    edit(() => rename(speaker, name === RESERVED ? "" : meant), step);
  };
  input.onchange = () => input.reportValidity();
  input.onblur = () => (lastStep = null);
  return live(input, () => {
    if (lastStep !== step) input.value = typed();
  });
}

function speakerRow(speaker) {
  const about = live(group("about"), (element) => {
    const { count, seconds } = totals[people[speaker]];
    const others = partsOf(speaker).filter((part) => part !== speaker).map(firstName);
    const facts = [clock(Math.round(seconds)), counted(count, data.unit), ...(others.length ? [`with ${others.join(", ")}`] : [])];
    element.replaceChildren(make("b", {}, dot(people[speaker]), make("bdi", {}, firstName(speaker))), " ", quiet(facts.join(" · ")));
  });
  const askToJoin = () => chooseSpeaker(`Join ${nameOf(speaker)} to`, (other) => join(speaker, other), (name) => rename(speaker, name));
  const list = () => {
    const rows = range(0, data.ids.length).filter((row) => speakerAt(row) === people[speaker]);
    listClips(rows.sort((a, b) => (data.confidence[a] ?? 1) - (data.confidence[b] ?? 1)), ` of ${nameOf(speaker)}, the least sure first`);
    byId("clip-lead").focus();
  };
  const actions = group("actions", ...playButtons(examplesOf(speaker)), nameInput(speaker),
    button("Join…", askToJoin, { className: "join", ariaLabel: `Join ${firstName(speaker)}` }),
    button("List", list, { className: "list", ariaLabel: `List all that ${firstName(speaker)} says` }));
  return make("li", {}, about, actions);
}

function listClips(rows, description) {
  byId("clip-lead").textContent = counted(rows.length, data.unit) + description;
  showClips(rows);
}

function search() {
  const wanted = folded(byId("search").value.trim()), has = (text) => folded(text).includes(wanted);
  const isMatch = people.map((_, speaker) => has(nameOf(speaker)) || has(firstName(speaker)));
  if (wanted) foldedIds ??= data.ids.map(folded);
  const rows = range(0, data.ids.length).filter((row) =>
    !wanted || foldedIds[row].includes(wanted) || isMatch[edits.moves[row] ?? data.speakerOf[row]]);
  const speakers = range(0, people.length).filter((speaker) => isMatch[speaker]);
  byId("speaker-lead").textContent = `${counted(speakers.length, "speaker")}${wanted ? " found" : ", by talk time"}`;
  showSpeakers(speakers);
  listClips(rows, wanted ? " found" : "");
}

function startLists() {
  showSpeakers = pagedList(byId("speaker-rows"), 20, speakerRow);
  showClips = pagedList(byId("clip-rows"), 20, clipRow);
  byId("search").oninput = search;
  byId("search").placeholder = byId("search").ariaLabel = `Find a name or ${data.unit === "turn" ? "a turn" : "an utterance"}`;
  let listed = null; // the list follows speakers that are added, or undone
  live(byId("speaker-rows"), () => {
    if (listed === people.length) return;
    listed = people.length;
    search();
  });
}
