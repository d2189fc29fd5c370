// "More like this": the most similar objects, to mark, label together or jump to.
import { cropAddress, post } from "./api.js";
import { $, counted, html, iconButton, setSource } from "./dom.js";
import { pointOut } from "./navigation.js";
import {
  isProposal,
  isUnnamed,
  nameAfter,
  onChange,
  recording,
  selectedItem,
  state,
  update,
} from "./state.js";
import { inTurn, onFrame, save } from "./sync.js";
import { toast } from "./toasts.js";

// A search holds `like` and `unlike`, the matches marked so far; and `marks`, those of this round.
const markedAs = (mark) =>
  state.search.matches.filter((match) => state.search.marks.get(match.key) === mark);
const toLabel = () => [...state.search.like, ...markedAs("like")].filter((match) => !match.done);
const sightings = (matches) => matches.map(({ sighting }) => sighting);

async function search(like, unlike) {
  const { matches, searched } = await post("similar", {
    like: sightings(like),
    unlike: sightings(unlike),
  });
  for (const match of matches) match.key = String(match.sighting);
  update({ search: { like, unlike, matches, searched, marks: new Map() } });
  $("matches").parentElement.scrollTop = 0;
}

export const findSimilar = () =>
  onFrame(async () => {
    const item = selectedItem();
    if (!item) return toast("Select a box first");
    const { source, number } = state.frame.place;
    $("similar-name").value = isProposal(item) && isUnnamed(item) ? (state.name ?? "") : item.name;
    await search([{ sighting: [source, number, item.box], done: !isProposal(item) }], []);
  });

// A person reads in order, so what they left unmarked before their last mark is another kind.
function passedOver() {
  const { matches, marks } = state.search;
  const read = matches.slice(0, matches.indexOf(markedAs("like").at(-1)) + 1);
  return read.filter(({ key, name }) => !marks.get(key) && !name);
}

function searchAgain() {
  const { like, unlike } = state.search;
  return search(
    [...like, ...markedAs("like")],
    [...unlike, ...markedAs("unlike"), ...passedOver()],
  );
}

async function labelMarked() {
  const [name, chosen] = [$("similar-name").value.trim(), toLabel()];
  if (!name) throw new Error("Type a name for the marked objects first");
  await save("label-all", { found: sightings(chosen), name });
  for (const match of chosen) match.done = true;
  toast(`Labelled ${counted(chosen.length, "object")} as ${name}`);
  update({ name: nameAfter(name) });
  await searchAgain();
}

export const closeSimilar = () => update({ search: null });

function toggle(key, mark) {
  const { marks } = state.search;
  marks.set(key, marks.get(key) === mark ? undefined : mark);
  update();
}

function tile({ key, sighting: [source, number, box], name }) {
  const where = `${recording(source).name}, frame ${number + 1}`;
  const jump = () => pointOut([source, number, box]);
  return html(
    "li",
    { "data-key": key },
    html(
      "button",
      { class: "mark", title: "Mark as the same kind", click: () => toggle(key, "like") },
      html("img", {
        src: cropAddress([source, number, box]),
        alt: where,
        loading: "lazy",
      }),
    ),
    iconButton("no", "Mark as another kind", () => toggle(key, "unlike"), { class: "icon unlike" }),
    name && html("span", { class: "known clipped" }, name),
    html(
      "button",
      { class: "jump clipped", title: `Go to ${where}`, click: jump },
      state.status.recordings.length > 1
        ? `${number + 1} · ${recording(source).name}`
        : `frame ${number + 1}`,
    ),
  );
}

function draw() {
  $("similar").hidden = !state.search;
  $("labelling").hidden = Boolean(state.search);
  if (!state.search) return;
  const { matches, searched, marks } = state.search;
  const share =
    searched < 1 ? ` Only ${Math.floor(100 * searched)}% of the frames are scanned so far.` : "";
  const advice = matches.length
    ? "One view of each track. Click those of the same kind, then label them or search again. It learns from those you skip, too."
    : "No other object was found.";
  setSource($("similar-query"), cropAddress(state.search.like[0].sighting));
  $("similar-note").textContent = advice + share;
  // Marks are set in place, since a new tile would fetch its picture again.
  const keys = (nodes) => [...nodes].map((node) => node.dataset?.key ?? node.key).join(" ");
  if (keys($("matches").children) !== keys(matches))
    $("matches").replaceChildren(...matches.map(tile));
  for (const node of $("matches").children) {
    node
      .querySelector(".mark")
      .setAttribute("aria-pressed", marks.get(node.dataset.key) === "like");
    node
      .querySelector(".unlike")
      .setAttribute("aria-pressed", marks.get(node.dataset.key) === "unlike");
  }
  $("similar-label").textContent = `Label ${toLabel().length} marked`;
  $("similar-label").disabled = !toLabel().length;
}

onChange(draw);
$("find-similar").addEventListener("click", findSimilar);
$("similar-close").addEventListener("click", closeSimilar);
$("similar-refine").addEventListener("click", () => inTurn(searchAgain));
$("similar-name").addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && toLabel().length) inTurn(labelMarked);
  if (["Enter", "Escape"].includes(key)) target.blur();
});
$("similar-label").addEventListener("click", () => inTurn(labelMarked));
