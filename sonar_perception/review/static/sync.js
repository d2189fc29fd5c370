// Keeping in step with the server: its status comes in, and edits go out one at a time.
import { get, post } from "./api.js";
import { reload, settled } from "./navigation.js";
import { state, update } from "./state.js";
import { complain } from "./toasts.js";

const POLL_MS = { busy: 200, idle: 700 };

let queue = Promise.resolve();
let asked = 0;
let answered = 0;

// Each action starts from what the one before it left, however fast the keys come.
export function inTurn(action) {
  queue = queue.then(action).catch(complain);
  return queue;
}

export const onFrame = (action) =>
  inTurn(async () => {
    await settled();
    if (state.frame.picture) await action();
  });

// The server answers once the edit is on disk, and only then does the page show it.
export async function save(path, body) {
  update({ unsaved: state.unsaved + 1 });
  let failed = true;
  try {
    const answer = await post(path, body);
    failed = false;
    return answer;
  } finally {
    await Promise.all([refreshStatus(), reload()]);
    update({ unsaved: state.unsaved - 1, failed });
  }
}

export async function refreshStatus() {
  const turn = ++asked;
  try {
    const status = await get("status");
    if (turn > answered) update({ status, offline: false });
    answered = Math.max(answered, turn);
  } catch (error) {
    if (!state.offline) complain(error);
    update({ offline: true });
  }
}

export async function watchServer() {
  const signature = ({ revision, model }) => `${revision}/${model.generation}`;
  let seen = signature(state.status);
  for (;;) {
    const busy = state.status.model.teaching || state.status.tasks.length;
    await new Promise((wake) => setTimeout(wake, busy ? POLL_MS.busy : POLL_MS.idle));
    await refreshStatus();
    if (signature(state.status) !== seen) reload();
    seen = signature(state.status);
  }
}

addEventListener("beforeunload", (event) => state.unsaved && event.preventDefault());
