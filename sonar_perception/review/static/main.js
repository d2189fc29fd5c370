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
import { isUnnamed, onChange, state } from "./state.js";
import { refreshStatus, watchServer } from "./sync.js";
import { toast } from "./toasts.js";

await refreshStatus();
if (state.status) {
  // A class may also arrive by an import, or from another tab.
  onChange(() => (state.name ??= state.status.names.find((one) => !isUnnamed(one))?.name ?? null));
  if (state.status.warnings.length) toast(state.status.warnings.join(" "), "error");
  await goTo(...placeInAddress());
  watchServer();
}
