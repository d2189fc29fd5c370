// The bar at the top: the recording, the tabs, progress, and whether all is saved.
import { $, html, showList } from "./dom.js";
import { travel } from "./editing.js";
import { jumpTo, pause } from "./navigation.js";
import { onChange, recording, state, update } from "./state.js";

const TABS = ["frames", "contacts"];

function savedState() {
  if (state.offline) return ["failed", "No server"];
  if (state.unsaved) return ["saving", "Saving…"];
  return state.failed ? ["failed", "Last edit not saved"] : ["saved", "Saved"];
}

function draw() {
  const { recordings, history, tasks, project } = state.status;
  showList(
    $("source"),
    recordings.map(({ id, name }) => html("option", { value: id }, name)),
  );
  if ($("source").value !== String(state.place.source)) $("source").value = state.place.source;
  document.title = `${recording().name} · Sonar review`;
  for (const tab of TABS) {
    $(tab).hidden = tab !== state.tab;
    $(`tab-${tab}`).setAttribute("aria-pressed", tab === state.tab);
  }
  [$("saved").dataset.state, $("saved").textContent] = savedState();
  $("saved").title = `Each edit is written to ${project}`;
  for (const [way, title] of [
    ["undo", "Undo (Ctrl+Z)"],
    ["redo", "Redo (Ctrl+Shift+Z)"],
  ]) {
    $(way).disabled = !history[way];
    $(way).title = history[way] ? `${title}: ${history[way]}` : title;
  }
  const task = tasks.at(-1);
  $("task").hidden = !task || state.offline;
  if (task) {
    $("task-title").textContent =
      `${task.title} ${Math.floor((100 * task.done) / (task.total || 1))}%`;
    Object.assign($("task-progress"), { max: task.total || 1, value: task.done });
  }
}

onChange(draw);
$("source").addEventListener("change", () => {
  jumpTo(Number($("source").value), 0);
  $("source").blur();
});
for (const way of ["undo", "redo"]) $(way).addEventListener("click", () => travel(way));
for (const tab of TABS) {
  $(`tab-${tab}`).addEventListener("click", () => {
    pause();
    update({ tab });
  });
}
