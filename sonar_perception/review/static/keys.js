// Every key, once: this table drives both the keyboard and the help.
import * as contacts from "./contacts.js";
import { saveModel } from "./dialogs.js";
import { $, html } from "./dom.js";
import * as editing from "./editing.js";
import { mapView } from "./map.js";
import { step, togglePlay } from "./navigation.js";
import { closeSimilar, findSimilar } from "./similar.js";
import { state, update } from "./state.js";
import { inTurn } from "./sync.js";
import { brighten, toggleBoxes, view } from "./viewer.js";

const WAYS = { Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1] };
const REPEATING = /Left|Right|Up|Down|^[-+=[\]]$/; // Holding any other key acts once.

const stepping = (frames) => () => inTurn(() => void step(frames));
const zoom = (factor) => () => (state.tab === "frames" ? view : mapView).zoom(factor);
const arrows = (modifier, shift) =>
  Object.fromEntries(
    Object.entries(WAYS).map(([way, by]) => [`${modifier}+${way}`, () => editing.nudge(shift(by))]),
  );
const digits = Object.fromEntries(
  [...Array(9).keys()].map((index) => [
    index + 1,
    () =>
      state.status.names[index] &&
      editing.chooseName(state.status.names[index].name, { proposalsToo: true }),
  ]),
);

// Each section is a title, its tab, and rows of: the keys as shown, what they do, their actions.
const SECTIONS = [
  [
    "Look",
    "frames",
    [
      ["Space", "Play or pause", { Space: togglePlay }],
      ["← →", "Step one frame", { Left: stepping(-1), Right: stepping(1) }],
      ["PgUp PgDn", "Step ten frames", { PageUp: stepping(-10), PageDown: stepping(10) }],
      ["Home End", "First or last frame", { Home: stepping(-Infinity), End: stepping(Infinity) }],
      ["[ ]", "Darker or brighter", { "[": () => brighten(-2), "]": () => brighten(2) }],
      ["H", "Hide or show the boxes", { H: toggleBoxes }],
    ],
  ],
  [
    "Draw",
    "frames",
    [
      ["Drag", "Add, move or resize a box", {}],
      ["Shift+drag", "Add a box inside another", {}],
      ["B", "Add a box in the middle", { B: editing.addAtCentre }],
      [
        "↑ ↓",
        "Select another box",
        { Up: () => editing.selectNext(-1), Down: () => editing.selectNext(1) },
      ],
      ["Shift+arrows", "Move it", arrows("Shift", (by) => [...by, 0, 0])],
      ["Alt+arrows", "Resize it", arrows("Alt", (by) => [0, 0, ...by])],
      ["R", "Rename it", { R: editing.rename, F2: editing.rename }],
      ["1–9", "Give it that name", digits],
      ["Del", "Delete it", { Delete: () => editing.remove(), Backspace: () => editing.remove() }],
      [
        "Esc",
        "Select nothing",
        { Escape: () => (state.search ? closeSimilar() : update({ selected: null })) },
      ],
    ],
  ],
  [
    "Teach",
    "frames",
    [
      [
        "A X",
        "Accept or reject a proposal",
        { A: () => editing.accept(), X: () => editing.reject() },
      ],
      ["T", "Carry a box along its track", { T: editing.carry }],
      ["Shift+A", "Accept the carried track", { "Shift+A": editing.acceptTrack }],
      ["F", "Find more like this", { F: findSimilar }],
      ["C E", "Mark complete, or empty", { C: editing.toggleComplete, E: editing.toggleEmpty }],
      ["N", "The frame that teaches most", { N: editing.suggest }],
      ["Enter", "Mark complete, and go there", { Enter: editing.completeAndGoOn }],
    ],
  ],
  [
    "Anywhere",
    null,
    [
      ["Wheel + -", "Zoom", { "+": zoom(1.4), "=": zoom(1.4), "-": zoom(1 / 1.4) }],
      ["Right-drag", "Pan; Ctrl+drag does too", {}],
      ["0", "Fit", { 0: () => (state.tab === "frames" ? view : mapView).fit() }],
      ["Ctrl+Z", "Undo", { "Ctrl+Z": () => editing.travel("undo") }],
      [
        "Ctrl+Y",
        "Redo",
        { "Ctrl+Y": () => editing.travel("redo"), "Ctrl+Shift+Z": () => editing.travel("redo") },
      ],
      ["Ctrl+S", "Save the model", { "Ctrl+S": saveModel }],
      ["?", "Show this", { "?": () => $("help").showModal() }],
    ],
  ],
  [
    "Contacts",
    "contacts",
    [
      [
        "↑ ↓",
        "Choose a contact",
        { Up: () => contacts.chooseNext(-1), Down: () => contacts.chooseNext(1) },
      ],
      ["A X", "Confirm or reject it", { A: contacts.confirmContact, X: contacts.rejectContact }],
      ["R", "Rename it", { R: contacts.renameContact }],
      ["G", "Go to its best frame", { G: contacts.showContact }],
      ["Shift+click", "Choose several", {}],
      ["M", "Merge them", { M: contacts.mergeContacts }],
    ],
  ],
];

function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  if (/^[^a-z ]$/i.test(key) && !(ctrlKey !== altKey || metaKey)) return key; // Shift or AltGr may have typed it.
  const plain =
    key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key.replace("Arrow", "");
  return [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && "Shift", plain]
    .filter(Boolean)
    .join("+");
}

function onKey(event) {
  const focused = event.target.closest("dialog") ? document.body : event.target; // A closed one may linger.
  const typing = focused.matches("input:not([type=range]), select");
  if (!state.frame || typing || event.defaultPrevented || document.querySelector("dialog[open]"))
    return;
  const name = nameOf(event);
  if (focused.matches("button") && ["Enter", "Space"].includes(name)) return;
  const rows = SECTIONS.filter(([, tab]) => !tab || tab === state.tab).flatMap(
    ([, , rows]) => rows,
  );
  const action = rows.map(([, , actions]) => actions[name]).find(Boolean);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.test(name)) action();
}

function helpSection([title, , rows]) {
  const cells = rows.flatMap(([keys, meaning]) => [
    html("dt", {}, ...keys.split(" ").flatMap((key) => [" ", html("kbd", {}, key)])),
    html("dd", {}, meaning),
  ]);
  return html("div", {}, html("h3", {}, title), html("dl", {}, ...cells));
}

$("keys").append(...SECTIONS.map(helpSection));
$("open-help").addEventListener("click", () => $("help").showModal());
addEventListener("keydown", onKey);
// A clicked button does not take the focus, or Enter and Space would press it again.
addEventListener("mousedown", (event) => {
  if (!event.target.closest("button") || event.target.closest("dialog")) return;
  event.preventDefault();
  document.activeElement.blur();
});
