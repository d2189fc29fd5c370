// The transport bar, and the timeline of proposals, boxes and complete frames.
import { get } from "./api.js";
import { $, drag, drawingOn } from "./dom.js";
import { jumpTo, step, togglePlay } from "./navigation.js";
import { onChange, recording, state } from "./state.js";

const NAME_LETTERS = 17;

const canvas = $("timeline");
const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);

let lanes = null;
let fetchedFor = "";
let fetching = false;

async function fetchLanes() {
  const { revision, timeline } = state.status;
  const wanted = `${state.place.source}/${revision}/${timeline}`;
  if (fetching || wanted === fetchedFor) return;
  [fetching, fetchedFor] = [true, wanted];
  const { source } = state.place;
  // The status poll reports a server that is gone, and the old lanes may stay meanwhile.
  lanes = await get(`timeline/${source}`).then(
    (fresh) => ({ ...fresh, source }),
    () => lanes,
  );
  fetching = false;
  draw();
}

function draw() {
  if (!state.place) return;
  const { pen, width, height } = drawingOn(canvas);
  const { id, count } = recording();
  const each = width / count;
  const bar = (number, top, tall, frames = 1) => {
    const wide = each * frames;
    pen.fillRect(number * each, top, Math.max(wide > 5 ? wide - 1 : wide, 2), tall);
  };
  if (lanes?.source === id) {
    const tallest = height - 18;
    pen.fillStyle = colour("line");
    for (const [number] of lanes.scores) bar(number, 2 + tallest, 1, lanes.stride);
    pen.fillStyle = `${colour("model")}b0`;
    for (const [number, score] of lanes.scores)
      bar(number, 2 + tallest * (1 - score), tallest * score, lanes.stride);
    for (const [lane, tint, top] of [
      ["carried", "carried", 13],
      ["boxed", "person", 13],
      ["complete", "done", 6],
    ]) {
      pen.fillStyle = colour(tint);
      for (const number of lanes[lane]) bar(number, height - top, 5);
    }
  }
  pen.fillStyle = "#fff";
  pen.fillRect(Math.min((state.place.number + 0.5) * each - 1, width - 2), 0, 2, height);
  fetchLanes();
}

function clock(seconds) {
  const whole = Math.abs(seconds);
  return `${seconds < 0 ? "-" : ""}${Math.floor(whole / 60)}:${(whole % 60).toFixed(2).padStart(5, "0")}`;
}

function showPosition() {
  const { frame, place, playing } = state;
  if (document.activeElement !== $("number")) $("number").value = place.number + 1;
  $("count").textContent = recording().count;
  const name = frame?.name ?? "";
  // File names differ at their ends.
  const shortened = name.length > NAME_LETTERS ? `…${name.slice(1 - NAME_LETTERS)}` : name;
  $("when").textContent = shortened || (frame?.seconds == null ? "" : clock(frame.seconds));
  $("when").title = name;
  $("play")
    .querySelector("use")
    .setAttribute("href", playing ? "#i-pause" : "#i-play");
}

function scrub({ clientX }) {
  const { left, width } = canvas.getBoundingClientRect();
  jumpTo(state.place.source, Math.floor(((clientX - left) / width) * recording().count));
}

onChange(draw);
onChange(showPosition);
new ResizeObserver(draw).observe(canvas);
canvas.addEventListener("pointerdown", (press) => {
  scrub(press);
  drag(canvas, press, scrub);
});
$("play").addEventListener("click", togglePlay);
$("step-back").addEventListener("click", () => step(-1));
$("step-on").addEventListener("click", () => step(1));
$("number").addEventListener("focus", () => $("number").select());
$("number").addEventListener("change", () => {
  const number = Number($("number").value.replace(/[\s,]/g, ""));
  $("number").blur();
  jumpTo(state.place.source, Number.isInteger(number) && number ? number - 1 : state.place.number);
});
