// What is most worth a listen, each with the answers that can be given to it.

const side = (label, buttons) => make("span", { className: "side" }, label, ...buttons);
const speakerSide = (speaker, rows = examplesOf(speaker)) => side(liveBadge(() => speaker), playButtons(rows));

// The words and sounds of a doubt, its answers, and whether a correction has settled it.
function partsOfDoubt({ kind, speaker, other, rows, otherRows }, dismiss) {
  const arePlaced = () => rows.every((row) => row in edits.moves);
  const own = examplesOf(speaker).filter((row) => !rows.includes(row));
  if (kind === "same_person" || kind === "not_apart") {
    const [between, after] = kind === "same_person" ? [" and ", " may be one person"] : [" may be part of another speaker; nearest is ", ""];
    return {
      words: [speakerSide(speaker), between, speakerSide(other), after],
      answers: [button("Join", () => edit(() => join(speaker, other)), { className: "join" }), button("Different", dismiss)],
      isSettled: () => people[speaker] === people[other],
    };
  }
  if (kind === "leak") {
    const foreign = side(make("b", {}, other), otherRows.map((id) => playButton(soundOfOtherSet(id))));
    const exclude = () => edit(() => move(range(0, data.ids.length).filter((row) => data.speakerOf[row] === speaker), NOBODY));
    return {
      words: [speakerSide(speaker), " may be ", foreign, " of the other set"],
      answers: [button("Exclude speaker", exclude), button("Different", dismiss)],
      isSettled: arePlaced,
    };
  }
  if (kind === "two_people") {
    return {
      words: [speakerSide(speaker, otherRows), " may be two people; the second says ", side(counted(rows.length, data.unit), playButtons(rows))],
      answers: [moveButton(rows), button("One person", dismiss)],
      isSettled: arePlaced,
    };
  }
  const recording = () => data.timelines.find(([, first, end]) => first <= rows[0] && rows[0] < end)?.[0];
  const subject = kind === "voice" ? `${counted(rows.length, data.unit)} in ${recording()}` : data.ids[rows[0]];
  const nearest = other === null ? [] : [" Nearest: ", speakerSide(other)];
  const toOther = () => button("To nearest", () => edit(() => move(rows, other)));
  return {
    words: [side(make("bdi", { className: "id" }, subject), playButtons(rows)), " may not be ", speakerSide(speaker, own), ...nearest],
    answers: [button("Keep", () => edit(() => move(rows, speaker))), ...(other === null ? [] : [toOther()]), moveButton(rows), excludeButton(rows)],
    isSettled: arePlaced,
  };
}

function doubtRow(doubt) {
  const key = [doubt.kind, doubt.speaker, doubt.other].join(" ");
  const { words, answers, isSettled } = partsOfDoubt(doubt, () => edit(() => (edits.dismissed[key] = true)));
  const chance = make("span", { className: "chance" });
  const row = make("li", { className: doubt.kind }, chance, group("about", ...words), group("actions", ...answers));
  return live(row, () => {
    const isDone = isSettled() || key in edits.dismissed;
    row.classList.toggle("done", isDone);
    chance.textContent = isDone ? "Done" : percent(doubt.probability);
  });
}

function startDoubts() {
  pagedList(byId("doubt-rows"), 5, doubtRow)(data.doubts);
  const listed = data.doubtCount > data.doubts.length ? `, of which the first ${data.doubts.length.toLocaleString("en")} are here` : "";
  const none = data.isJudged ? "No speaker or clip is in real doubt." : "This result has no probabilities to go by.";
  byId("doubt-lead").textContent = data.doubts.length
    ? `${counted(data.doubtCount, "doubt")}${listed}, each with the probability that the result is wrong there.` : none;
  // Flags that say most about a fault come first.
  const rank = (row) => Object.keys(FLAG_WORDS).findIndex((flag) => data.flags[row].includes(flag));
  const flagged = Object.keys(data.flags).map(Number).sort((a, b) => rank(a) - rank(b));
  pagedList(byId("flagged-rows"), 3, clipRow)(flagged);
  byId("flagged").hidden = !flagged.length;
  byId("flagged-title").textContent = counted(flagged.length, `flagged ${data.unit}`);
  pagedList(byId("skipped-rows"), 10, ([name, why]) => make("li", {}, group("about", make("b", {}, name), " ", quiet(why))))(data.skipped);
  byId("skipped").hidden = !data.skippedCount;
  byId("skipped-title").textContent = `${counted(data.skippedCount, "file or utterance", "files or utterances")} skipped`;
  byId("skipped-rest").hidden = data.skipped.length === data.skippedCount;
}
