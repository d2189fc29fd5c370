// The scale bar and the range rings.
import { svg } from "./dom.js";

const BAR_PIXELS = 150; // The longest that the bar may be.

// The longest length of 1, 2 or 5 times a power of ten that is no longer than this.
function roundLength(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return Number(
    (power * [5, 2, 1].find((factor) => factor * power <= most * 1.000001)).toPrecision(1),
  );
}

// `perPixel` is what one pixel of the screen covers, in `unit`.
export function scaleBar(view, perPixel, unit) {
  const length = roundLength(BAR_PIXELS * perPixel);
  const y = view.size[1] - 16;
  return svg(
    "g",
    { class: "ruler" },
    svg("path", { d: `M16 ${y - 5}v5h${length / perPixel}v-5` }),
    svg("text", { x: 22, y: y - 8 }, `${length} ${unit}`),
  );
}

export function rangeRings(view, rings) {
  return rings.map(({ range, points }) => {
    const onScreen = points.map((point) => view.toScreen(...point));
    const [x, y] = onScreen[0];
    return svg(
      "g",
      { class: "ring" },
      svg("polyline", { points: onScreen.join(" ") }),
      svg("text", { x: x + 6, y: y + 14 }, `${range} m`),
    );
  });
}
