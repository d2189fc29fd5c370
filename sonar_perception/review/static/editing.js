// What a person can do to the boxes of a frame. Each action is one edit, and one undo.
import { post } from "./api.js";
import { clamp } from "./dom.js";
import { askName } from "./namer.js";
import { jumpTo } from "./navigation.js";
import {
  BACKGROUND,
  FIRST_NAME,
  awaitsDecision,
  isProposal,
  isUnnamed,
  items,
  kindOf,
  nameAfter,
  selectedItem,
  state,
  update,
} from "./state.js";
import { inTurn, onFrame, save } from "./sync.js";
import { toast } from "./toasts.js";
import { view } from "./viewer.js";

const NEW_BOX_PIXELS = 60; // On the screen.

const edit = (title, before, after) => save("edit", { title, changes: [{ before, after }] });

function newLabel(frame, box, name, origin) {
  const id = crypto.randomUUID();
  return { type: "label", id, source: frame.place.source, frame: frame.key, box, name, origin };
}

// Whatever a person does to a proposal or a carried box makes it theirs.
async function change(title, item, changes, frame = state.frame) {
  const name = isUnnamed(item) ? (state.name ?? FIRST_NAME) : item.name;
  const before = isProposal(item) ? null : item;
  const after = { ...(before ?? newLabel(frame, item.box, name, "accepted")), ...changes };
  if (after.origin === "carried") after.origin = "accepted";
  await edit(title, before, after);
  return after;
}

// The first box is saved before its name is asked for, so that nothing waits unsaved.
async function nameIfFirst(label) {
  if (state.name) return;
  update({ selected: label.id });
  await askAndRename(label);
}

async function askAndRename(item) {
  const name = await askName(item);
  if (name && (name !== item.name || isProposal(item))) await giveName(item, name);
  else update({ name: state.name ?? FIRST_NAME });
}

async function giveName(item, name) {
  const { id } = await change(`name a box ${name}`, item, { name });
  const spelled = state.frame.labels.find((label) => label.id === id)?.name ?? name;
  update({ selected: id, name: nameAfter(spelled) });
}

async function addBox(box, frame) {
  const label = newLabel(frame, box, state.name ?? FIRST_NAME, "drawn");
  await edit("add a box", null, label);
  update({ selected: label.id, draft: state.draft?.box === box ? null : state.draft });
  if (selectedItem()) await nameIfFirst(selectedItem());
}

export const add = (box, frame) => inTurn(() => addBox(box, frame));

export const addAtCentre = () =>
  onFrame(() => {
    const { width, height } = state.frame.picture;
    const side = Math.max(
      4,
      Math.round(Math.min(NEW_BOX_PIXELS / view.scale, width / 2, height / 2)),
    );
    const [x, y] = view.centre().map((at) => Math.round(at - side / 2));
    return addBox([clamp(x, 0, width - side), clamp(y, 0, height - side), side, side], state.frame);
  });

export const reshape = (item, box, frame) =>
  inTurn(async () => update({ selected: (await change("move a box", item, { box }, frame)).id }));

export const nudge = (shift) =>
  withSelected(async (item) => {
    const { width, height } = state.frame.picture;
    const stride = Math.max(1, Math.round(2 / view.scale));
    const [x, y, w, h] = item.box.map((value, index) => Math.round(value + stride * shift[index]));
    const sides = [clamp(w, 2, width), clamp(h, 2, height)];
    const box = [clamp(x, 0, width - sides[0]), clamp(y, 0, height - sides[1]), ...sides];
    update({ selected: (await change("move a box", item, { box })).id });
  });

function withSelected(action) {
  return onFrame(() => (selectedItem() ? action(selectedItem()) : toast("Select a box first")));
}

// Decide on the given box, or the selected one, or else the first that waits; then select the next.
function decide(action, id) {
  return onFrame(async () => {
    const waiting = items().filter(awaitsDecision);
    const item = waiting.find((one) => one.id === (id ?? state.selected)) ?? (!id && waiting[0]);
    if (!item) return toast("No proposal waits in this frame");
    const label = await action(item);
    update({ selected: items().find(awaitsDecision)?.id ?? label?.id });
  });
}

export const accept = (id) =>
  decide(async (item) => {
    const label = await change("accept a box", item, {});
    if (label.name === FIRST_NAME)
      await nameIfFirst(state.frame.labels.find((l) => l.id === label.id));
    return label;
  }, id);

// A misplaced carried box says nothing about what lies under it, so it is only removed.
const discard = (item) =>
  isProposal(item)
    ? change("reject a proposal", item, { name: BACKGROUND })
    : edit("delete a box", item, null).then(() => null);

export const reject = (id) => decide(discard, id);

export const remove = (id) =>
  onFrame(async () => {
    const item = items().find((one) => one.id === (id ?? state.selected));
    if (item) await discard(item);
  });

export const rename = () => withSelected(askAndRename);

export const chooseName = (name, { proposalsToo }) =>
  onFrame(() => {
    const item = selectedItem();
    return item && (proposalsToo || !isProposal(item)) ? giveName(item, name) : update({ name });
  });

export const carry = () =>
  withSelected(async (item) => {
    const { id } = awaitsDecision(item) ? await change("accept a box", item, {}) : item;
    update({ selected: id });
    const { title } = await save("carry", { id });
    toast(`${title.replace("carry", "carried")}. Step through them, and accept all with Shift+A`);
  });

export const acceptTrack = () =>
  withSelected(async (item) => {
    const { title } = await save("accept-track", { id: item.track || item.id });
    toast(title.replace("accept", "accepted"));
  });

function mark(complete) {
  const entry = { type: "complete", source: state.frame.place.source, frame: state.frame.key };
  return complete
    ? edit("mark a frame complete", null, entry)
    : edit("reopen a frame", entry, null);
}

export const hasObjects = () =>
  state.frame.labels.some((label) => ["person", "carried"].includes(kindOf(label)));

export const toggleComplete = () => onFrame(() => mark(!state.frame.complete));

export const toggleEmpty = () =>
  onFrame(() => {
    if (hasObjects()) throw new Error("This frame has boxes: delete them, or mark it complete");
    return mark(!state.frame.complete);
  });

const passed = []; // Frames that were left for a suggested one. A skipped one is not offered again.

async function goToSuggested() {
  passed.push([state.place.source, state.place.number]);
  const suggested = await post("suggestion", { passed });
  if (suggested) return jumpTo(...suggested);
  passed.length = 0;
  toast("Every other frame is complete, or was skipped");
}

export const suggest = () => inTurn(goToSuggested);

export const completeAndGoOn = () =>
  onFrame(async () => {
    if (!state.frame.complete) {
      await mark(true);
      toast(
        `Frame ${state.frame.place.number + 1} is marked ${hasObjects() ? "complete" : "empty"}`,
      );
    }
    await goToSuggested();
  });

// Undo and redo go to the frame that they change, so that nothing changes unseen.
export const travel = (way) =>
  inTurn(async () => {
    if (!state.status.history[way]) return toast(`There is nothing to ${way}`);
    const { title, place } = await save(way);
    if (place && state.tab === "frames") await jumpTo(...place);
    toast(`${way === "undo" ? "Undone" : "Redone"}: ${title}`);
  });

export const selectNext = (way) =>
  onFrame(() => {
    const ids = items().map(({ id }) => id);
    const at = ids.includes(state.selected) ? ids.indexOf(state.selected) + way : Math.min(way, 0);
    update({ selected: ids.at(at % ids.length) });
  });
