// Utterances as points, with similar voices close together. A click plays one, and picks it for correcting.

function startMap() {
  const canvas = byId("map-canvas"), MARGIN = 12, REACH = 20;
  const points = data.map.toSorted((a, b) => a[0] - b[0]);
  let pointed = null, picked = null;
  const height = () => Math.min(420, canvas.clientWidth);
  const place = ([x, y]) => [MARGIN + x * (canvas.clientWidth - 2 * MARGIN), MARGIN + y * (height() - 2 * MARGIN)];
  const share = points.length < data.ids.length ? ` of the ${data.ids.length.toLocaleString("en")}` : "";
  const hint = `${counted(points.length, data.unit)}${share}, with similar voices close together. Click one to hear it.`;

  function draw() {
    const pen = penOf(canvas, height()), radius = points.length > 400 ? 3 : 5, places = points.map(place);
    const disc = (index, size) => {
      pen.beginPath();
      pen.arc(...places[index], size, 0, 2 * Math.PI);
    };
    points.forEach(([, , row], index) => {
      pen.globalAlpha = !pointed || speakerAt(pointed[2]) === speakerAt(row) ? 0.85 : 0.15;
      pen.fillStyle = colour(speakerAt(row));
      disc(index, radius);
      pen.fill();
    });
    Object.assign(pen, { globalAlpha: 1, lineWidth: 2 });
    points.forEach((point, index) => {
      if (point !== picked && point[2] !== playing?.row) return;
      disc(index, radius + 3);
      pen.stroke();
    });
    byId("map-caption").textContent = pointed ? `${data.ids[pointed[2]]}: ${nameOf(speakerAt(pointed[2]))}` : hint;
  }

  function pointAt({ offsetX, offsetY }) {
    const distances = points.map(place).map(([x, y]) => Math.hypot(x - offsetX, y - offsetY)), least = Math.min(...distances);
    return least < REACH ? points[distances.indexOf(least)] : null;
  }

  function pick(point) {
    picked = point;
    byId("map-pick").replaceChildren(...(point ? [clipRow(point[2])] : []));
    if (point && soundOfRow(point[2]).sources.length) play(soundOfRow(point[2]));
    else draw();
  }

  function hover(point) {
    if (point === pointed) return;
    pointed = point;
    draw();
  }

  canvas.onmousemove = (event) => hover(pointAt(event));
  canvas.onmouseleave = () => hover(null);
  canvas.onclick = (event) => pick(pointAt(event));
  canvas.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.altKey) pick(points[clamp(points.indexOf(picked) + by, 0, points.length - 1)]);
  };
  live(canvas, draw);
  addEventListener("resize", draw);
}
