// The side panel's list of this frame's boxes, its buttons, and the class names.
import { askNewName } from "./dialogs.js";
import { $, counted, html, iconButton, metres, showList } from "./dom.js";
import * as editing from "./editing.js";
import {
  awaitsDecision,
  captionOf,
  isProposal,
  items,
  kindOf,
  onChange,
  selectedItem,
  state,
  update,
} from "./state.js";

function detailOf(item) {
  const scale = state.frame.metres_per_pixel;
  const sides = item.box.slice(2).map((side) => (scale ? metres(side * scale) : Math.round(side)));
  const whose = isProposal(item)
    ? item.score.toFixed(2)
    : kindOf(item) === "rejected"
      ? "rejected"
      : item.origin;
  return `${sides.join(" × ")} ${scale ? "m" : "px"} · ${whose}`;
}

function row(item) {
  const { id } = item;
  const buttons = awaitsDecision(item)
    ? [
        iconButton("yes", "Accept (A)", () => editing.accept(id)),
        iconButton("no", "Reject (X)", () => editing.reject(id)),
      ]
    : [iconButton("bin", "Delete (Del)", () => editing.remove(id))];
  return html(
    "li",
    {
      class: `${kindOf(item)}${id === state.selected ? " selected" : ""}`,
      "data-id": id,
      click: () => update({ selected: id }),
    },
    html("span", { class: "swatch" }),
    html("span", { class: "name clipped" }, captionOf(item)),
    html("span", { class: "note" }, detailOf(item)),
    ...buttons,
  );
}

function showFrame() {
  const { frame } = state;
  if (!frame) return;
  const nothing = html(
    "li",
    { class: "note" },
    frame.complete ? "Marked empty." : "No boxes and no proposals.",
  );
  showList($("items"), items().length ? items().map(row) : [nothing]);
  const empty = !editing.hasObjects();
  $("frame-badge").hidden = !frame.complete;
  $("frame-badge").textContent = empty ? "Empty" : "Complete";
  $("complete").setAttribute("aria-pressed", Boolean(frame.complete && !empty));
  $("empty").setAttribute("aria-pressed", Boolean(frame.complete && empty));
  $("empty").disabled = !empty;
  for (const id of ["rename", "carry", "find-similar"]) $(id).disabled = !selectedItem();
}

function chip({ name, count }, index) {
  const current = name === state.name;
  const click = () => editing.chooseName(name, { proposalsToo: false });
  return html(
    "li",
    {},
    html(
      "button",
      {
        "aria-pressed": current,
        title: "Name the selected box, and those that you draw next",
        click,
      },
      index < 9 && html("kbd", {}, index + 1),
      html("span", { class: "clipped" }, name),
      html("span", { class: "note" }, count),
    ),
    current && iconButton("pen", "Rename this class everywhere", () => askNewName(name)),
  );
}

function showNames() {
  const { names, complete } = state.status;
  const boxes = names.reduce((sum, { count }) => sum + count, 0);
  $("totals").textContent =
    `${counted(boxes, "box", "boxes")}, ${counted(complete, "complete frame")}`;
  showList(
    $("names"),
    names.length
      ? names.map(chip)
      : [html("li", { class: "note" }, "Your first box asks for a name.")],
  );
  showList(
    $("known-names"),
    names.map(({ name }) => html("option", { value: name })),
  );
}

onChange(showFrame);
onChange(showNames);
$("rename").addEventListener("click", editing.rename);
$("carry").addEventListener("click", editing.carry);
$("complete").addEventListener("click", editing.toggleComplete);
$("empty").addEventListener("click", editing.toggleEmpty);
$("complete-next").addEventListener("click", editing.completeAndGoOn);
