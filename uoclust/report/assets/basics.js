"use strict";
// Elements, words and lists. A row is the position of an utterance or turn in the data's columns.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const NOBODY = -1;

const colour = (speaker) =>
  speaker === NOBODY ? "#7d8596" : `hsl(${(215 + speaker * 137.508) % 360} 68% ${[46, 58, 36][speaker % 3]}%)`;
const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
const percent = (chance) => (chance > 0.995 ? ">99%" : `${Math.round(100 * chance)}%`);
const range = (first, end) => Array.from({ length: end - first }, (_, index) => first + index);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function clock(seconds) {
  const whole = Math.floor(seconds), minutes = Math.floor(whole / 60);
  const two = (value) => String(value % 60).padStart(2, "0");
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`}:${two(whole)}`;
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const quiet = (...children) => make("span", { className: "quiet" }, ...children);
const group = (className, ...children) => make("div", { className }, ...children);
const button = (text, onclick, properties = {}) => make("button", { type: "button", onclick, ...properties }, text);

// A live element is brought up to date in place, so that a correction never takes the focus away.
function live(element, refresh) {
  element.classList.add("live");
  element.refresh = () => refresh(element);
  element.refresh();
  return element;
}

function refreshPage() {
  for (const element of document.querySelectorAll(".live")) if (element.isConnected) element.refresh();
}

// Returns a function that shows a list of any length in `container`, a page at a time.
function pagedList(container, pageSize, draw) {
  const more = button("", () => showPage()[0].querySelector("button:enabled, input")?.focus(), { className: "more" });
  let items, shown;
  function showPage() {
    const elements = items.slice(shown, (shown += pageSize)).map(draw);
    container.append(...elements);
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
    return elements;
  }
  container.after(more);
  return (all) => {
    [items, shown] = [all, 0];
    container.replaceChildren();
    showPage();
  };
}

// A pen that draws in CSS pixels on a cleared canvas, sharply on any screen.
function penOf(canvas, height) {
  const width = canvas.clientWidth;
  canvas.style.height = `${height}px`;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return pen;
}
