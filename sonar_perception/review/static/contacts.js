// The contact list: confirm, reject, rename, merge and export.
import { cropAddress, get, post } from "./api.js";
import { showWritten } from "./dialogs.js";
import { $, counted, html, metres, setSource } from "./dom.js";
import { onMarkerPress, reveal, showMap } from "./map.js";
import { pointOut } from "./navigation.js";
import { onChange, state } from "./state.js";
import { inTurn, save } from "./sync.js";
import { complain, sentence, toast } from "./toasts.js";

const NO_POSES =
  "A map needs to know where the sonar was, and these recordings do not say. Open a bag with /tf or odometry, or start the command with --poses navigation.csv.";

let survey = null; // The map's own parts.
let contacts = [];
let chosen = []; // Keys. Several are chosen only for a merge.
let loadedFor = "";
let surveying = false;
let problem = "";

const current = () => contacts.find(({ key }) => key === chosen[0]);

async function load() {
  loadedFor = `${state.status.revision}/${state.status.survey.generation}`;
  const before = current();
  ({ survey, contacts } = await get("contacts"));
  // A decision gives a contact a new key, and leaves it its number.
  if (!chosen.every((key) => contacts.some((contact) => contact.key === key))) chosen = [];
  if (!chosen.length && contacts.length)
    chosen = [(contacts.find(({ id }) => id === before?.id) ?? contacts[0]).key];
  drawList();
}

async function runSurvey() {
  [surveying, problem] = [true, ""];
  drawPanel();
  await post("contacts/survey")
    .then(load)
    .catch((error) => (problem = sentence(error.message)));
  surveying = false;
  drawPanel();
}

function choose(key, { shiftKey, ctrlKey, metaKey } = {}) {
  const others = shiftKey || ctrlKey || metaKey ? chosen.filter((other) => other !== key) : [];
  chosen = others.length && chosen.includes(key) ? others : [...others, key];
  reveal(contacts.find((contact) => contact.key === key));
  drawChoice();
  $("contact-list")
    .querySelector(`[data-key="${CSS.escape(key)}"]`)
    .scrollIntoView({ block: "nearest" });
}

export function chooseNext(way) {
  const next = contacts[contacts.indexOf(current()) + way];
  if (next) choose(next.key);
}

const decide = (action, name) =>
  inTurn(async () => {
    if (!current()) return;
    if (action === "merge" && chosen.length < 2)
      return toast("Shift-click a second contact to merge with");
    const single = chosen.length === 1;
    await save("contacts/decide", { keys: chosen, action, name: name ?? null }).finally(load);
    if (single && ["confirm", "reject"].includes(action)) chooseNext(1);
  });

export const confirmContact = () => decide("confirm");
export const rejectContact = () => decide("reject");
export const mergeContacts = () => decide("merge");
export const renameContact = () => $("contact-name").select();
export const showContact = () => current()?.best && pointOut(current().best);

function row(contact) {
  const { key, id, name, status, best, sightings, length, width, lost } = contact;
  const facts = `${metres(length)} × ${metres(width)} m · ${lost ? "from an earlier map" : counted(sightings, "sighting")}`;
  return html(
    "li",
    {
      class: status ?? "model",
      "data-key": key,
      click: (event) => choose(key, event),
      dblclick: showContact,
    },
    best &&
      html("img", {
        src: cropAddress(best),
        alt: "",
        loading: "lazy",
      }),
    html(
      "span",
      { class: "name" },
      html("span", { class: "clipped" }, `${id} ${name}`),
      html("span", { class: "note" }, facts),
    ),
    html("span", { class: "status" }, status ?? contact.score.toFixed(2)),
  );
}

function drawList() {
  $("contact-list").replaceChildren(...contacts.map(row));
  drawChoice();
}

function drawChoice() {
  for (const node of $("contact-list").children)
    node.classList.toggle("selected", chosen.includes(node.dataset.key));
  if (document.activeElement !== $("contact-name")) $("contact-name").value = current()?.name ?? "";
  $("contact-picture").hidden = !current()?.best;
  if (current()?.best) setSource($("contact-picture"), cropAddress(current().best));
  showMap(survey, contacts, chosen);
  drawPanel();
}

function note() {
  if (!survey) return "";
  if (!contacts.length)
    return "This model found no contact. Teach it on the Frames tab, then update the map.";
  const aside = survey.set_aside
    ? ` Not shown: ${counted(survey.set_aside, "decision")} made with other navigation.`
    : "";
  const notes = survey.notes.map((text) => ` ${sentence(text)}`).join("");
  return `Your decisions teach the model, and outlast an update. The export leaves out what you rejected.${aside}${notes}`;
}

function drawPanel() {
  const { possible, outdated } = state.status.survey;
  const notice = possible ? problem || (survey ? "" : "Building the map…") : NO_POSES;
  Object.assign($("map-notice"), { textContent: notice, hidden: !notice });
  const open = contacts.filter(({ status }) => !status).length;
  $("contact-totals").textContent = survey ? `${contacts.length} in all, ${open} to check` : "";
  $("contact-note").textContent = note();
  $("survey").textContent = surveying
    ? "Building the map…"
    : outdated
      ? "Update the map with the newest model"
      : survey
        ? "The map is up to date"
        : "Build the map";
  $("survey").disabled = !possible || surveying || (Boolean(survey) && !outdated);
  for (const id of ["name", "show", "confirm", "reject"]) $(`contact-${id}`).disabled = !current();
  $("contact-merge").disabled = chosen.length < 2;
  $("contact-export").disabled = $("contact-format").disabled = !survey;
}

onChange(() => {
  if (state.tab !== "contacts") return;
  const { possible, generation } = state.status.survey;
  if (possible && !generation && !survey && !surveying && !problem) runSurvey();
  else if (generation && loadedFor !== `${state.status.revision}/${generation}`)
    load().catch(complain);
  drawPanel();
});
onMarkerPress(choose);
$("survey").addEventListener("click", runSurvey);
$("contact-confirm").addEventListener("click", confirmContact);
$("contact-reject").addEventListener("click", rejectContact);
$("contact-merge").addEventListener("click", mergeContacts);
$("contact-show").addEventListener("click", showContact);
$("contact-name").addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.value.trim()) decide("rename", target.value);
  if (["Enter", "Escape"].includes(key)) target.blur();
});
$("contact-export").addEventListener("click", () =>
  inTurn(async () => {
    const { path, contacts: count } = await post("contacts/export", {
      format: $("contact-format").value,
    });
    showWritten("The list is exported", `This file holds ${counted(count, "contact")}.`, path);
  }),
);
