// Puts the page together.

function lead() {
  const present = totals.filter(({ count }) => count), sum = (field) => present.reduce((all, total) => all + total[field], 0);
  const [least, most] = data.range ?? [];
  const likely = least === most ? `very likely ${least}` : `likely ${least?.toLocaleString("en")} to ${most?.toLocaleString("en")}`;
  const aside = present.length !== data.speakers.length ? ` (${data.speakers.length} before your corrections)` : data.range ? ` (${likely})` : "";
  return `${counted(present.length, "speaker")}${aside} in ${counted(sum("count"), data.unit)}, ` +
    `${clock(Math.round(sum("seconds")))} of speech. Method: ${data.method}.`;
}

restore();
document.title = byId("title").textContent = `Speakers in ${data.title}`;
live(byId("lead"), (element) => (element.textContent = lead()));
byId("notes").append(...data.notes.map((note) => make("li", {}, note)));
for (const id of ["map", "timelines", "traces"]) byId(id).hidden = !data[id].length;
byId("comparison").hidden = !data.comparison;
startPlayer();
startSaving();
startDoubts();
startLists();
startTimelines();
if (data.map.length) startMap();
if (data.traces.length) byId("trace-plots").append(tracePlot("Log joint", 1), tracePlot("Clusters", 2));
if (data.comparison) showComparison(data.comparison);

// Another tab may have made corrections, also while this page lay in the browser's history.
addEventListener("storage", ({ key }) => key === STORAGE_KEY && restore());
addEventListener("pageshow", ({ persisted }) => persisted && isStored && restore());
