// A recording's turns, with a lane for each speaker. A click plays from that moment, and picks the turn under it.

const LANE = 22, AXIS = 20, LEAST_SPAN = 2, MARK_SPACING = 80;
const MARK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

const endOf = (row) => data.starts[row] + data.lengths[row];

// The spans in which two or more speak. The rows are in order of their starts.
function overlapsOf(rows) {
  const spans = [];
  let reached = 0;
  for (const row of rows.filter((row) => speakerAt(row) !== NOBODY)) {
    if (data.starts[row] < reached - 0.001) spans.push([data.starts[row], Math.min(reached, endOf(row))]);
    reached = Math.max(reached, endOf(row));
  }
  return spans;
}

class Timeline {
  constructor([name, first, end]) {
    this.name = name;
    this.rows = range(first, end);
    this.track = trackAt(first);
    this.length = this.rows.reduce((latest, row) => Math.max(latest, endOf(row)), this.track?.[3] ?? 0.001);
    [this.from, this.span, this.cursor, this.picked] = [0, this.length, 0, null];
    this.canvas = make("canvas", { tabIndex: 0, role: "slider", ariaValueMin: 0, ariaValueMax: Math.ceil(this.length) });
    this.canvas.ariaLabel = `Time in ${name}. Arrows move, Enter plays, plus and minus zoom, N and P pick a turn.`;
    this.playhead = group("playhead");
    this.time = quiet();
    this.pick = make("ul", { className: "rows picked" });
    this.scroller = make("input", { type: "range", min: 0, step: "any", ariaLabel: `Scroll ${name}` });
    this.listen();
    const tools = group("tools", this.playButton(), make("b", { className: "id" }, name), this.time,
      button("−", () => this.zoom(2), { className: "zoom-out", ariaLabel: "Zoom out" }),
      button("+", () => this.zoom(0.5), { className: "zoom-in", ariaLabel: "Zoom in" }));
    this.element = group("timeline", tools, group("lanes", this.canvas, this.playhead), this.scroller, this.pick);
    this.element.follow = () => this.follow();
    live(this.element, () => this.draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(tools);
  }

  get sound() {
    return { key: `recording ${this.name}`, title: this.name, sources: sourcesOf(this.track, this.cursor, null) };
  }

  playButton() {
    const element = playButton(this.sound);
    element.onclick = () => toggle(this.sound);
    return element;
  }

  x = (time) => this.left + ((time - this.from) / this.span) * (this.canvas.clientWidth - this.left);
  timeAt = (x) => this.from + (Math.max(0, x - this.left) / (this.canvas.clientWidth - this.left)) * this.span;

  listen() {
    this.scroller.oninput = () => this.show(Number(this.scroller.value), this.span);
    this.canvas.onclick = ({ offsetX, offsetY }) => {
      const time = this.timeAt(offsetX), speaker = this.lanes[Math.floor((offsetY - AXIS) / LANE)];
      const distance = (row) => Math.max(this.x(data.starts[row]) - offsetX, offsetX - this.x(endOf(row)), 0);
      const near = this.rows.filter((row) => speakerAt(row) === speaker && distance(row) < 4);
      this.choose(near.sort((a, b) => distance(a) - distance(b))[0] ?? null);
      this.seek(time);
      if (this.track) play(this.sound);
      else if (this.picked !== null && soundOfRow(this.picked).sources.length) play(soundOfRow(this.picked));
    };
    this.canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.25 : 0.8, this.timeAt(event.offsetX));
    }, { passive: false });
    const jump = (time) => {
      this.seek(time);
      if (playing?.key === this.sound.key) play(this.sound);
    };
    const step = (by) => {
      this.choose(clamp((this.picked ?? this.rows[0] - 1) + by, this.rows[0], this.rows.at(-1)));
      jump(data.starts[this.picked]);
    };
    const keys = {
      ArrowLeft: () => jump(this.cursor - this.span / 20), ArrowRight: () => jump(this.cursor + this.span / 20),
      Enter: () => this.track && toggle(this.sound), "+": () => this.zoom(0.5), "-": () => this.zoom(2),
      n: () => step(1), p: () => step(-1),
    };
    this.canvas.onkeydown = (event) => {
      if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    };
  }

  choose(row) {
    this.picked = row;
    this.pick.replaceChildren(...(row === null ? [] : [clipRow(row)]));
    this.draw();
  }

  zoom(factor, around = clamp(this.cursor, this.from, this.from + this.span)) {
    const span = Math.min(Math.max(this.span * factor, LEAST_SPAN), this.length);
    this.show(around - ((around - this.from) * span) / this.span, span);
  }

  show(from, span) {
    [this.from, this.span] = [clamp(from, 0, this.length - span), span];
    this.draw();
  }

  isInView = (time) => this.from <= time && time <= this.from + this.span;

  seek(time, mayScroll = true) {
    this.cursor = clamp(time, 0, this.length);
    if (mayScroll && !this.isInView(this.cursor)) this.show(this.cursor - this.span / 10, this.span);
    this.placePlayhead();
  }

  // The view turns the page as the playhead leaves it, but stays where the user has scrolled it.
  follow() {
    const isOurs = playing.key === this.sound.key || (this.rows[0] <= playing.row && playing.row <= this.rows.at(-1));
    if (isOurs && moment() !== null) this.seek(moment(), this.isInView(this.cursor));
  }

  placePlayhead() {
    this.playhead.hidden = !this.isInView(this.cursor);
    this.playhead.style.left = `${this.x(this.cursor)}px`;
    this.canvas.ariaValueNow = this.cursor.toFixed(1);
    this.canvas.ariaValueText = clock(this.cursor);
    this.time.textContent = `${clock(this.cursor)} / ${clock(this.length)}${this.track ? "" : " · cannot be played"}`;
  }

  drawMarks(pen, width, height) {
    const step = MARK_STEPS.find((seconds) => (seconds / this.span) * (width - this.left) >= MARK_SPACING) ?? this.span;
    for (let time = Math.ceil(this.from / step) * step; time <= this.from + this.span; time += step) {
      pen.fillStyle = "#e3e6ec";
      pen.fillRect(this.x(time), 4, 1, height);
      pen.fillStyle = "#566072";
      if (this.x(time) + 4 + pen.measureText(clock(time)).width < width) pen.fillText(clock(time), this.x(time) + 4, 13);
    }
  }

  draw() {
    const width = this.canvas.clientWidth;
    if (!width) return;
    // Those who spoke here at first keep their lanes, so that a correction does not shift the picture.
    this.lanes = [...new Set(this.rows.flatMap((row) => [personOf(data.speakerOf[row]), speakerAt(row)]))];
    this.lanes.sort((a, b) => (a === NOBODY) - (b === NOBODY) || a - b);
    this.left = Math.min(120, Math.round(width / 4));
    const laneOf = new Map(this.lanes.map((speaker, lane) => [speaker, lane]));
    const height = AXIS + LANE * this.lanes.length, pen = penOf(this.canvas, height);
    const box = (start, end, top, depth) => {
      const left = Math.max(this.x(start), this.left);
      return [left, top, Math.max(1, Math.min(this.x(end), width) - left), depth];
    };
    const isSeen = (start, end) => end > this.from && start < this.from + this.span;
    this.drawMarks(pen, width, height);
    pen.fillStyle = "#c9ceda";
    for (const span of overlapsOf(this.rows)) if (isSeen(...span)) pen.fillRect(...box(...span, AXIS - 3, height));
    for (const row of this.rows.filter((row) => isSeen(data.starts[row], endOf(row)))) {
      const shape = box(data.starts[row], endOf(row), AXIS + LANE * laneOf.get(speakerAt(row)) + 3, LANE - 6);
      pen.fillStyle = colour(speakerAt(row));
      pen.fillRect(...shape);
      pen.lineWidth = 2;
      if (row === this.picked) pen.strokeRect(...shape);
    }
    pen.fillStyle = "#1c2330";
    pen.beginPath();
    pen.rect(0, 0, this.left - 6, height);
    pen.clip();
    this.lanes.forEach((speaker, lane) => pen.fillText(nameOf(speaker), 0, AXIS + LANE * lane + 15));
    Object.assign(this.scroller, { hidden: this.span >= this.length, max: this.length - this.span, value: this.from });
    this.placePlayhead();
  }
}

function startTimelines() {
  const show = pagedList(byId("timeline-rows"), 3, (recording) => new Timeline(recording).element);
  const input = byId("find-recording");
  input.oninput = () => show(data.timelines.filter(([name]) => folded(name).includes(folded(input.value.trim()))));
  input.hidden = data.timelines.length <= 3;
  input.oninput();
}
