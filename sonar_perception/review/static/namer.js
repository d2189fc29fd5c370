// The field that asks for a name, beside its box.
import { $, clamp } from "./dom.js";
import { captionOf, isUnnamed, kindOf } from "./state.js";
import { view } from "./viewer.js";

const field = $("namer");

// Resolves to the name, or to null where the person pressed Escape or left it empty.
export function askName(item) {
  const [x, y] = view.toScreen(item.box[0], item.box[1] + item.box[3]);
  field.hidden = false;
  field.style.left = `${clamp(x, 0, $("viewer").clientWidth - field.offsetWidth)}px`;
  field.style.top = `${clamp(y + 8, 0, $("viewer").clientHeight - field.offsetHeight)}px`;
  field.value = "";
  field.placeholder =
    kindOf(item) === "person" && !isUnnamed(item) ? captionOf(item) : "Name it, then Enter";
  field.focus();
  return new Promise((resolve) => {
    field.onkeydown = (event) => {
      if (event.key === "Escape") field.value = "";
      if (["Enter", "Escape"].includes(event.key) && !event.isComposing) field.blur();
    };
    field.onblur = () => {
      field.hidden = true;
      resolve(field.value.trim() || null);
    };
  });
}
