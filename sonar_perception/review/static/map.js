// The survey's map: the mosaic, the vehicle's path and the contacts. The world's north is up.
import { $, svg } from "./dom.js";
import { scaleBar } from "./scale.js";
import { View } from "./view.js";

const MARKER_PIXELS = 7;
const NAMED_UP_TO = 60; // With more contacts in view, only their numbers are written.

const map = $("map");
const [mosaic, marks] = [svg("image", { preserveAspectRatio: "none" }), svg("g")];
let scene = null;

export const mapView = new View(map, draw);

const toScreen = ([east, north]) => mapView.toScreen(east, -north);

function marker(contact, named) {
  const [cx, cy] = toScreen(contact.place);
  const r = Math.max(MARKER_PIXELS, (contact.length / 2) * mapView.scale);
  const selected = scene.chosen.includes(contact.key);
  return svg(
    "g",
    {
      class: `marker ${contact.status ?? "model"}${selected ? " selected" : ""}`,
      "data-key": contact.key,
    },
    svg("circle", { cx, cy, r }),
    svg(
      "text",
      { x: cx + r + 4, y: cy + 4 },
      named || selected ? `${contact.id} ${contact.name}` : contact.id,
    ),
  );
}

const compass = (letter, degrees) =>
  svg(
    "g",
    { class: "ruler compass", transform: `rotate(${degrees} 36 41)` },
    svg("path", { d: "M36 52V30m-5 7l5-7 5 7" }),
    svg("text", { x: 32, y: 24 }, letter),
  );

function draw() {
  map.style.visibility = scene ? "" : "hidden";
  if (!scene) return;
  const { survey, contacts } = scene;
  if (survey.mosaic) {
    const [west, south, east, north] = survey.mosaic;
    const [x, y] = toScreen([west, north]);
    const size = { width: (east - west) * mapView.scale, height: (north - south) * mapView.scale };
    for (const [name, value] of Object.entries({ x, y, ...size })) mosaic.setAttribute(name, value);
    const href = `api/contacts/mosaic?survey=${survey.generation}`;
    if (mosaic.getAttribute("href") !== href) mosaic.setAttribute("href", href);
  }
  const inView = contacts.filter(({ place }) =>
    toScreen(place).every((at, axis) => at > 0 && at < mapView.size[axis]),
  );
  marks.replaceChildren(
    ...survey.paths.map((path) =>
      svg("polyline", { class: "path", points: path.map(toScreen).join(" ") }),
    ),
    ...inView.map((contact) => marker(contact, inView.length <= NAMED_UP_TO)),
    scaleBar(mapView, 1 / mapView.scale, "m"),
    compass(...survey.compass),
  );
}

export function showMap(survey, contacts, chosen) {
  scene = survey && { survey, contacts, chosen };
  if (survey) {
    const [west, south, east, north] = survey.bounds;
    mapView.frame([west, -north, east - west, north - south]);
  }
  draw();
}

// Bring a contact into view, if it is not.
export function reveal({ place }) {
  if (toScreen(place).some((at, axis) => at < 0 || at > mapView.size[axis]))
    mapView.centreOn(place[0], -place[1]);
}

export function onMarkerPress(choose) {
  map.addEventListener("pointerdown", (press) => {
    const key = press.target.closest(".marker")?.dataset.key;
    if (key && press.button === 0) choose(key, press);
    else mapView.pan(press);
  });
}

map.append(mosaic, marks);
map.addEventListener("pointermove", (event) => {
  const [east, south] = mapView.at(event);
  const [x, y] = scene?.survey.is_ned ? [-south, east] : [east, -south];
  $("map-readout").textContent = `x ${x.toFixed(1)} m · y ${y.toFixed(1)} m`;
});
