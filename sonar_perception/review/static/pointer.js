// The mouse on the frame: draw, select, move, resize and pan.
import { $, clamp, drag } from "./dom.js";
import { add, rename, reshape } from "./editing.js";
import { pause } from "./navigation.js";
import { isProposal, items, state, update } from "./state.js";
import { toast } from "./toasts.js";
import { view } from "./viewer.js";

const CLICK_PIXELS = 4; // A shorter drag is a click.
const MIN_SIDE = 2; // In the frame's pixels.

const overlay = $("overlay");

function spanned([x0, y0], [x1, y1], { width, height }) {
  const [left, right] = [x0, x1].map((x) => Math.round(clamp(x, 0, width))).sort((a, b) => a - b);
  const [top, bottom] = [y0, y1].map((y) => Math.round(clamp(y, 0, height))).sort((a, b) => a - b);
  return [left, top, right - left, bottom - top];
}

function resized([x, y, width, height], handle, [dx, dy], picture) {
  const by = (side, shift) => (handle.includes(side) ? shift : 0);
  return spanned(
    [x + by("w", dx), y + by("n", dy)],
    [x + width + by("e", dx), y + height + by("s", dy)],
    picture,
  );
}

function moved([x, y, width, height], [dx, dy], picture) {
  const corner = [
    clamp(x + dx, 0, picture.width - width),
    clamp(y + dy, 0, picture.height - height),
  ];
  return [...corner, width, height].map(Math.round);
}

function onPress(press) {
  const { frame } = state;
  if (!frame?.picture) return;
  if (press.button !== 0 || press.ctrlKey || press.metaKey) return view.pan(press);
  pause();
  const { handle } = press.target.dataset;
  const hit = items().find(({ id }) => id === press.target.closest(".box")?.dataset.id);
  // A drag inside a proposal draws, since a wrong proposal often lies over the right object.
  const held = hit && !press.shiftKey && !isProposal(hit) ? hit : null;
  const start = view.at(press);
  let box = null;

  const onMove = (event) => {
    const at = view.at(event);
    const shift = [at[0] - start[0], at[1] - start[1]];
    if (!box && Math.hypot(...shift) * view.scale < CLICK_PIXELS) return;
    if (!held) box = spanned(start, at, frame.picture);
    else
      box = handle
        ? resized(held.box, handle, shift, frame.picture)
        : moved(held.box, shift, frame.picture);
    update({ draft: { id: held?.id, box }, selected: held?.id });
  };
  const onRelease = async (_, cancelled) => {
    const { draft } = state;
    if (!box) return update({ selected: hit?.id });
    if (cancelled) toast("The drag was interrupted, so nothing changed");
    else if (Math.min(box[2], box[3]) < MIN_SIDE) toast("That box is too thin, so nothing changed");
    else await (held ? reshape(held, box, frame) : add(box, frame));
    if (state.draft === draft) update({ draft: null });
  };
  drag(overlay, press, onMove, onRelease);
}

function showReadout(event) {
  const [x, y] = view.at(event);
  const toMetres = state.frame?.to_metres;
  const parts = [`${Math.floor(x)}, ${Math.floor(y)} px`];
  if (toMetres) {
    const [forward, left] = toMetres.map(([a, b, c]) => a * x + b * y + c);
    const degrees = Math.abs((Math.atan2(left, forward) * 180) / Math.PI).toFixed(1);
    parts.unshift(
      `${Math.hypot(forward, left).toFixed(2)} m`,
      `${degrees}° ${left > 0 ? "port" : "starboard"}`,
    );
  }
  $("readout").textContent = parts.join(" · ");
}

overlay.addEventListener("pointerdown", onPress);
overlay.addEventListener("pointermove", showReadout);
overlay.addEventListener("pointerleave", () => $("readout").replaceChildren());
overlay.addEventListener("dblclick", () => state.selected && rename());
