// Which frame is on show. Only the newest wish is fetched, so scrubbing never builds a queue.
import { get, getPicture } from "./api.js";
import { clamp } from "./dom.js";
import { awaitsDecision, items, recording, selectedItem, state, update } from "./state.js";

let loading = null;
let stale = false;
let playback = 0;

const samePlace = (a, b) => a?.source === b?.source && a?.number === b?.number;

export function goTo(source, number) {
  update({ place: { source, number: clamp(number, 0, recording(source).count - 1) } });
  return reload();
}

export function jumpTo(source, number) {
  pause();
  return goTo(source, number);
}

// Show a frame, and ring one object in it.
export async function pointOut([source, number, box]) {
  update({ tab: "frames" });
  await jumpTo(source, number);
  dispatchEvent(new CustomEvent("point-out", { detail: box }));
}

export const step = (frames) => jumpTo(state.place.source, state.place.number + frames);

// Resolves once the wanted frame is on show as it is now on disk, with its proposals.
export function reload() {
  stale = true;
  loading ??= (async () => {
    try {
      while (stale) {
        stale = false;
        await show(state.place);
      }
    } finally {
      loading = null;
    }
  })();
  return loading;
}

export const settled = () => loading;

async function show(place) {
  const path = `frames/${place.source}/${place.number}`;
  const stays = samePlace(place, state.frame?.place) && state.frame.picture;
  try {
    const [frame, picture] = await Promise.all([get(path), stays || getPicture(`${path}/picture`)]);
    // While playing, boxes arrive with their picture, since they would flicker otherwise.
    const early = state.playing && (await get(`${path}/proposals`));
    const fresh = stays ? {} : { proposals: early || [], selected: null };
    update({ frame: { ...frame, place, picture }, ...fresh });
    if (stale && !samePlace(place, state.place)) return;
    update({ proposals: early || (await get(`${path}/proposals`)) });
  } catch (error) {
    update({ frame: { place, labels: [], problem: error.message }, proposals: [] });
  }
  if (state.playing) return;
  if (!selectedItem() && !state.frame.complete)
    update({ selected: items().find(awaitsDecision)?.id });
  history.replaceState(null, "", `#${place.source}/${place.number + 1}`);
}

export function pause() {
  if (state.playing) update({ playing: false });
}

// Plays in real time, and skips frames where the machine cannot keep up.
export async function togglePlay() {
  if (state.playing) return step(0);
  const { id, count, rate } = recording();
  const first = state.place.number === count - 1 ? 0 : state.place.number;
  const [run, began] = [++playback, performance.now()];
  update({ playing: true });
  while (state.playing && run === playback) {
    const due = first + Math.floor(((performance.now() - began) / 1000) * rate);
    if (due >= count - 1) return jumpTo(id, due);
    await (due === state.place.number ? new Promise(requestAnimationFrame) : goTo(id, due));
  }
}

// The frame that the address names, so that a reload comes back to it.
export function placeInAddress() {
  const [source, number] = location.hash.slice(1).split("/").map(Number);
  const known = recording(source ?? 0) && Number.isInteger(number);
  return known ? [source, number - 1] : [state.status.recordings[0].id, 0];
}
