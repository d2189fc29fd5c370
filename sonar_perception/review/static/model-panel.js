// How well the model does, and what to do next.
import { $, counted, html, showList } from "./dom.js";
import { hasObjects, suggest } from "./editing.js";
import { items, kindOf, onChange, state } from "./state.js";
import { sentence } from "./toasts.js";

const ENOUGH_FRAMES = 20;

// A heading and a sentence.
function nextStep() {
  const { names, complete, model } = state.status;
  const kinds = items().map(kindOf);
  if (!names.length) {
    return [
      "Start here.",
      "Find an object with ← → or the timeline, and drag a box around it. If a dashed proposal fits, press A.",
    ];
  }
  if (complete >= ENOUGH_FRAMES && model.check && !kinds.includes("carried")) {
    return [
      "Ready to save?",
      "Save the model once few are missed or false. More frames improve it.",
    ];
  }
  if (state.frame?.complete)
    return ["This frame is complete.", "Press N for the frame that would teach the model most."];
  if (kinds.includes("carried"))
    return [
      "A carried box waits.",
      "A accepts it, Shift+A accepts its whole track, and X removes it.",
    ];
  const heading = `${complete}${complete < ENOUGH_FRAMES ? ` of about ${ENOUGH_FRAMES}` : ""} done.`;
  if (state.frame && hasObjects())
    return [
      heading,
      "R renames a box. Once every object here has one, press Enter. All else is background.",
    ];
  if (kinds.includes("model"))
    return [
      heading,
      "Accept each right proposal with A, and drag a box around what was missed. Then press Enter.",
    ];
  return [
    heading,
    "Box each object and press Enter, which marks a frame without boxes empty. If unsure, skip with N.",
  ];
}

function scoreNote({ problem, check, taught, teaching, frames, frames_left_out: leftOut }) {
  if (problem) return sentence(problem);
  if (!taught && teaching) return "It is learning from your boxes.";
  if (!taught) return "It learns from your first box, and again after each edit.";
  if (!check)
    return "Complete a few more frames, and it is checked on frames that it did not learn from.";
  const limit = leftOut ? ` It learns from ${frames} of your ${frames + leftOut} frames.` : "";
  return `In ${counted(check.frames, "held-out frame")}. It named ${check.named} rightly, and found ${check.found_before} before teaching.${limit}`;
}

function draw() {
  const { model } = state.status;
  const [heading, advice] = nextStep();
  showList($("guide"), [html("strong", {}, `${heading} `), html("span", {}, advice)]);
  const ready = `${model.base}, ${model.taught ? "taught" : model.extends ? "as it was opened" : "not taught yet"}`;
  $("model-state").textContent = model.teaching ? "learning…" : ready;
  for (const count of ["found", "missed", "false"])
    $(count).textContent = model.check?.[count] ?? "–";
  $("score").classList.toggle("stale", model.teaching || !model.check);
  $("score-note").textContent = scoreNote(model);
  $("score-note").classList.toggle("problem", Boolean(model.problem));
}

onChange(draw);
$("suggest").addEventListener("click", suggest);
