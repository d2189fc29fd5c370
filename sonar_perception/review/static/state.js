// What the page knows. Every part draws itself from this, whenever it changes.
export const BACKGROUND = "background";
export const IGNORED = "ignore";
export const FIRST_NAME = "object"; // Until a person gives one. An untaught model says it too.

export const state = {
  tab: "frames",
  status: null, // The server's summary of the project and the model.
  place: null, // The frame that is wanted: {source, number}.
  frame: null, // The frame on show, with its picture and labels.
  proposals: [], // The model's, for the frame on show.
  selected: null, // The id of a label or a proposal.
  draft: null, // The box under the pointer, while it is dragged.
  name: null, // What the next box is called.
  playing: false,
  unsaved: 0, // Edits that are not yet on disk.
  failed: false, // The latest edit was not saved.
  offline: false,
  search: null, // "More like this", while it is open.
};

const listeners = [];

export const onChange = (listener) => listeners.push(listener);

export function update(changes = {}) {
  Object.assign(state, changes);
  if (state.status && state.place) for (const listener of listeners) listener();
}

export const recording = (source = state.place.source) =>
  state.status.recordings.find(({ id }) => id === source);

export const items = () => [...(state.frame?.labels ?? []), ...state.proposals];

export const selectedItem = () => items().find(({ id }) => id === state.selected);

export const isProposal = (item) => item.type !== "label";

export const isUnnamed = (item) => ["unknown", FIRST_NAME].includes(item.name);

// The next box never takes a name that says "no object", since nothing would show that it did.
export const nameAfter = (name) => ([BACKGROUND, IGNORED].includes(name) ? state.name : name);

// Whose box this is, which decides its colour. In a complete frame, a carried box is checked.
export function kindOf(item) {
  if (isProposal(item)) return "model";
  if (item.name === BACKGROUND) return "rejected";
  if (item.name === IGNORED) return "ignored";
  return item.origin === "carried" && !state.frame.complete ? "carried" : "person";
}

export const awaitsDecision = (item) => ["model", "carried"].includes(kindOf(item));

export const captionOf = (item) => (kindOf(item) === "rejected" ? "not an object" : item.name);
