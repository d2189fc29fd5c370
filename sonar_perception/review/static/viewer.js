// Drawing the frame and its boxes.
import { $, drawingOn, svg } from "./dom.js";
import { rangeRings, scaleBar } from "./scale.js";
import { captionOf, isProposal, items, kindOf, onChange, state } from "./state.js";
import { sentence } from "./toasts.js";
import { View } from "./view.js";

const HANDLES = { nw: [0, 0], ne: [1, 0], sw: [0, 1], se: [1, 1] };
const SIDE_HANDLES = { n: [0.5, 0], s: [0.5, 1], w: [0, 0.5], e: [1, 0.5] };
const ROOM_FOR_SIDE_HANDLES = 36; // On a smaller box they would leave nowhere to take hold of it.
const SHARP_FROM = 4; // The zoom from which single pixels are shown as squares.

let painted;

export const view = new View($("overlay"), () => {
  painted = undefined;
  draw();
});

function paintPicture({ picture, rings, metres_per_pixel: metresPerPixel }) {
  const { pen } = drawingOn($("picture"));
  $("scale").replaceChildren();
  if (!picture) return;
  pen.imageSmoothingEnabled = view.scale < SHARP_FROM;
  pen.drawImage(
    picture,
    ...view.toScreen(0, 0),
    picture.width * view.scale,
    picture.height * view.scale,
  );
  const unit = metresPerPixel ? "m" : "px (range unknown)";
  $("scale").append(
    ...rangeRings(view, rings),
    scaleBar(view, (metresPerPixel ?? 1) / view.scale, unit),
  );
  $("zoom-fit").textContent = `${Math.round(100 * view.scale)}%`;
}

function drawBox(item, box) {
  const [x, y] = view.toScreen(box[0], box[1]);
  const [width, height] = [box[2] * view.scale, box[3] * view.scale];
  const selected = item.id === state.selected;
  const overruled = isProposal(item) && state.frame.complete;
  const roomy = Math.min(width, height) > ROOM_FOR_SIDE_HANDLES;
  // A better box is often begun at a proposal's corner, so only a label has handles.
  const handles =
    selected && !isProposal(item) ? Object.entries({ ...HANDLES, ...(roomy && SIDE_HANDLES) }) : [];
  const score = isProposal(item) ? ` ${item.score.toFixed(2)}` : "";
  return svg(
    "g",
    {
      class: ["box", kindOf(item), selected && "selected", overruled && "overruled"]
        .filter(Boolean)
        .join(" "),
      "data-id": item.id,
    },
    svg("rect", { class: "halo", x, y, width, height }),
    svg("rect", { class: "outline", x, y, width, height }),
    (selected || kindOf(item) !== "rejected") &&
      svg("text", { x, y: Math.max(y - 7, Math.min(y + height, 12)) }, captionOf(item) + score),
    ...handles.map(([handle, [across, down]]) =>
      svg("rect", {
        class: "handle",
        "data-handle": handle,
        x: x + across * width - 3,
        y: y + down * height - 3,
        width: 6,
        height: 6,
      }),
    ),
  );
}

function draw() {
  const { frame, draft } = state;
  if (!frame) return;
  $("unreadable").hidden = !frame.problem;
  $("unreadable").textContent = frame.problem
    ? `This frame cannot be shown. ${sentence(frame.problem)}`
    : "";
  if (frame.picture) view.frame([0, 0, frame.picture.width, frame.picture.height]);
  if (painted !== frame.picture || !painted) paintPicture(frame);
  painted = frame.picture;
  // Small boxes lie on top, so that each can be reached.
  const shown = items().sort((a, b) => b.box[2] * b.box[3] - a.box[2] * a.box[3]);
  if (draft && !draft.id)
    shown.push({ type: "label", name: state.name ?? "", box: draft.box, id: "draft" });
  $("boxes").replaceChildren(
    ...shown.map((item) => drawBox(item, item.id === draft?.id ? draft.box : item.box)),
  );
}

export function brighten(steps) {
  $("brightness").stepUp(steps);
  $("picture").style.filter = `brightness(${2 ** $("brightness").value})`;
}

export const toggleBoxes = () => $("viewer").classList.toggle("bare");

function ring({ detail: [x, y, width, height] }) {
  const centre = [x + width / 2, y + height / 2];
  if (view.toScreen(...centre).some((at, axis) => at < 0 || at > view.size[axis]))
    view.centreOn(...centre);
  const [cx, cy] = view.toScreen(...centre);
  const r = (Math.hypot(width, height) / 2) * view.scale + 8;
  $("scale").append(svg("circle", { class: "pointed", cx, cy, r }));
}

onChange(draw);
addEventListener("point-out", ring);
$("brightness").addEventListener("input", () => brighten(0));
$("zoom-in").addEventListener("click", () => view.zoom(1.4));
$("zoom-out").addEventListener("click", () => view.zoom(1 / 1.4));
$("zoom-fit").addEventListener("click", () => view.fit());
