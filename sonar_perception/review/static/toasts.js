// Short messages. An error stays longer, and a click dismisses it.
import { $, html } from "./dom.js";

const NOTE_MS = 4000;
const ERROR_MS = 15000;

export const sentence = (text) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export function toast(text, kind = "info") {
  const shown = html(
    "div",
    { class: `toast ${kind}`, click: () => shown.remove() },
    sentence(text),
  );
  $("toasts").querySelector(`.${kind}`)?.remove();
  $("toasts").append(shown);
  setTimeout(() => shown.remove(), kind === "error" ? ERROR_MS : NOTE_MS);
}

export const complain = (error) => toast(error.message, "error");
