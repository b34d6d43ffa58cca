// One sound at a time. A sound has a key, a title, and sources to try in turn: { url, start, end, offset }.

const player = byId("player");
let playing = null, frame = 0;

const trackAt = (row) => data.tracks[data.trackOf[row]];
const embedded = (clips, id) => (Object.hasOwn(clips, id) ? [{ url: `data:audio/mpeg;base64,${clips[id]}`, start: 0 }] : []);

// The times are the recording's, which may lie anywhere in its file.
function sourcesOf(track, start, end) {
  if (!track) return [];
  const [folder, name, offset, seconds] = track;
  const urls = data.folders[folder].filter((url) => location.protocol === "file:" || !url.startsWith("file:"));
  return urls.map((url) => ({ url: url + name, offset, start: offset + start, end: offset + (end ?? seconds ?? Infinity) }));
}

// The excerpt, if the page has one, is for when the file cannot be played.
function soundOfRow(row) {
  const start = data.starts[row], length = data.lengths[row];
  const whole = sourcesOf(trackAt(row), start, length === null ? null : start + length);
  return { key: `row ${row}`, title: data.ids[row], row, sources: [...whole, ...embedded(data.clips, data.ids[row])] };
}

const soundOfOtherSet = (id) => ({ key: `other ${id}`, title: id, sources: embedded(data.otherClips, id) });

// Where the sound has got to in its recording, or null if it is an excerpt.
const moment = () => (playing?.source.offset === undefined ? null : player.currentTime - playing.source.offset);

function announce(text) {
  byId("now-playing").textContent = text;
  byId("stop").disabled = !playing;
  refreshPage();
}

function stop(text = "") {
  player.pause();
  cancelAnimationFrame(frame);
  playing = null;
  announce(text);
}

function follow() {
  if (!playing || player.seeking || !player.readyState) return;
  if (player.currentTime >= playing.source.end) stop();
  else for (const timeline of document.querySelectorAll(".timeline")) timeline.follow();
}

function followEachFrame() {
  frame = requestAnimationFrame(followEachFrame);
  follow();
}

function play(sound, attempt = 0) {
  const source = sound.sources[attempt];
  if (!source) return stop(`${sound.title} cannot be played: its file has moved, or this browser lacks the format.`);
  playing = { ...sound, source, attempt };
  const begin = () => {
    player.currentTime = source.start;
    player.play().catch((error) => error.name === "NotAllowedError" && stop("The browser would not play it."));
    followEachFrame();
  };
  cancelAnimationFrame(frame);
  player.onloadedmetadata = begin;
  if (player.getAttribute("src") === source.url && player.readyState && !player.error) begin();
  else player.src = source.url;
  const isExcerpt = source.offset === undefined && !(data.lengths[sound.row] <= data.excerptSeconds);
  announce(`Playing ${isExcerpt ? "an excerpt of " : ""}${sound.title}`);
}

const toggle = (sound) => (playing?.key === sound.key ? stop() : play(sound));

function playButton(sound) {
  const disabled = !sound.sources.length;
  const title = disabled ? `No audio for ${sound.title}` : sound.title;
  return live(button("", () => toggle(sound), { className: "play", disabled, title }), (element) => {
    const isPlaying = playing?.key === sound.key;
    element.classList.toggle("playing", isPlaying);
    element.ariaLabel = `${isPlaying ? "Stop" : "Play"} ${sound.title}`;
  });
}

function startPlayer() {
  player.onerror = () => playing && play(playing, playing.attempt + 1);
  player.onended = () => stop();
  player.ontimeupdate = follow; // a hidden tab gets no frames
  byId("stop").onclick = () => stop();
}
