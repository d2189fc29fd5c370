// Saving the model, importing, exporting, and renaming a class.
import { post } from "./api.js";
import { $, counted } from "./dom.js";
import { nameAfter, recording, state, update } from "./state.js";
import { inTurn, save } from "./sync.js";
import { complain, toast } from "./toasts.js";

const LABEL_FILES = /\.(json|xml|txt|csv|tsv|ya?ml|names)$/i;
const MAX_UPLOAD = 64 * 2 ** 20;

export function showWritten(title, note, line) {
  $("written-title").textContent = title;
  $("written-note").textContent = note;
  $("written-line").textContent = line;
  $("written").showModal();
  $("written").querySelector("[data-close]").focus();
}

export const saveModel = () =>
  inTurn(async () => {
    const { path, launch_line: line } = await post("save-model");
    showWritten(
      "The model is saved",
      `It is ${path}. This line runs it on the recording; without bag:= it runs on the live sonar.`,
      line,
    );
  });

async function exportLabels(format) {
  $("export").close();
  await inTurn(() => {});
  const {
    path,
    frames,
    frames_left_out: leftOut,
  } = await post("export", { format, partial: $("export-partial").checked });
  const rest = leftOut ? ` Left out: ${counted(leftOut, "frame")} not marked complete.` : "";
  showWritten(
    "The labels are exported",
    `${counted(frames, "frame")} went into this folder.${rest}`,
    path,
  );
}

const base64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read`));
    reader.readAsDataURL(file);
  });

async function importLabels(input) {
  // A folder of labels often holds the pictures too, which the server already has.
  const chosen = [...input.files].filter(
    (file) => !input.webkitdirectory || LABEL_FILES.test(file.name),
  );
  input.value = "";
  $("import").close();
  if (!chosen.length) throw new Error("That folder holds no JSON, XML, YOLO or CSV label file");
  if (chosen.reduce((sum, file) => sum + file.size, 0) > MAX_UPLOAD) {
    throw new Error("These files hold over 64 MiB: start the command with --boxes instead");
  }
  const files = {};
  for (const file of chosen) files[file.webkitRelativePath || file.name] = await base64(file);
  const { title } = await save("import", {
    source: state.place.source,
    files,
    complete: $("import-complete").checked,
  });
  toast(title.replace("import", "imported"));
}

export function askNewName(name) {
  $("rename-old").textContent = $("rename-new").value = name;
  $("rename-all").showModal();
  $("rename-new").select();
}

function renameClass() {
  const [old, name] = [$("rename-old").textContent, $("rename-new").value.trim()];
  $("rename-all").close();
  inTurn(async () => {
    await save("rename-class", { old, new: name });
    update({ name: nameAfter(name) });
  });
}

const onClick = (id, action) => $(id).addEventListener("click", action);

onClick("save-model", saveModel);
onClick("open-export", () => $("export").showModal());
onClick("open-import", () => {
  $("import-source").textContent = recording().name;
  $("import").showModal();
});
onClick("choose-files", () => $("import-files").click());
onClick("choose-folder", () => $("import-folder").click());
onClick("rename-apply", renameClass);
onClick("written-copy", () =>
  navigator.clipboard
    .writeText($("written-line").textContent)
    .then(() => toast("Copied"), complain),
);
$("rename-new").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  renameClass();
});
for (const input of [$("import-files"), $("import-folder")]) {
  input.addEventListener("change", () => importLabels(input).catch(complain));
}
for (const button of document.querySelectorAll("[data-format]")) {
  button.addEventListener("click", () => exportLabels(button.dataset.format).catch(complain));
}
for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
