// Starts the page. Each module that is imported here draws and drives its own part.
import "./contacts.js";
import "./dialogs.js";
import "./frame-panel.js";
import "./header.js";
import "./keys.js";
import "./model-panel.js";
import "./pointer.js";
import "./similar.js";
import "./timeline.js";
import { goTo, placeInAddress } from "./navigation.js";
import { state, update } from "./state.js";
import { refreshStatus, watchServer } from "./sync.js";
import { toast } from "./toasts.js";

await refreshStatus();
if (state.status) {
  update({ name: state.status.names[0]?.name ?? null });
  if (state.status.warnings.length) toast(state.status.warnings.join(" "), "error");
  await goTo(...placeInAddress());
  watchServer();
}
