// A text that is being edited. It outlasts a reload in this tab, with the stamp of the file that it started from.
import { $ } from "./console.js";

export const form = $("#draft"), area = form.elements.text;
const key = `draft ${location.pathname} ${form.elements.file.value} ${form.elements.ruleset?.value}`;
let saved = form.elements.stamp.value ? area.defaultValue : null;

function keep() {
  const isSaved = area.value === saved;
  $("#unsaved").hidden = isSaved;
  if (isSaved) sessionStorage.removeItem(key);
  else sessionStorage.setItem(key, JSON.stringify({ text: area.value, stamp: form.elements.stamp.value }));
}

export function setText(text) {
  area.value = text;
  area.dispatchEvent(new Event("input"));
}

export const fields = (more) => ({ ...Object.fromEntries(new FormData(form)), ...more });

const kept = JSON.parse(sessionStorage.getItem(key));
if (kept && kept.text !== saved) {
  area.value = kept.text;
  form.elements.stamp.value = kept.stamp;
  const drop = Object.assign(document.createElement("button"), { type: "button", className: "line", textContent: "discard the changes" });
  drop.addEventListener("click", () => {
    sessionStorage.removeItem(key);
    location.reload();
  });
  $("#unsaved").append(": ", drop);
}
$("#unsaved").hidden = area.value === saved;
area.addEventListener("input", keep);
form.addEventListener("answer", ({ detail }) => {
  if (!detail.stamp) return;
  form.elements.stamp.value = detail.stamp;
  saved = detail.sent.get("text").replaceAll("\r\n", "\n");
  keep();
  if (detail.html) form.querySelector("output").innerHTML = detail.html;
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  $("#save").click();
});
