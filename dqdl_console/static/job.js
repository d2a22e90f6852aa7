// A job's canvas. The YAML is the one truth: each action asks the server for the next text, and all is drawn from that.
import { $, latest, post, tell } from "./console.js";
import { area, fields, setText } from "./draft.js";

const undone = [];
const node = () => decodeURIComponent(location.hash.slice(1));

const preview = latest(async (isLatest, asked) => {
  $("#preview").ariaBusy = "true";
  const answer = await post("/job/preview", fields({ node: node(), asked }));
  if (!isLatest()) return;
  $("#preview").ariaBusy = "false";
  if (answer.error) $("#preview").replaceChildren(Object.assign(document.createElement("pre"), { className: "card padded log", textContent: answer.error }));
  else $("#preview").innerHTML = answer.html;
}, 0);

const draw = latest(async (isLatest) => {
  const answer = await post("/job/view", fields({ node: node() }));
  if (!isLatest()) return;
  if (answer.error) return tell(answer.error, true);
  const hadFocus = [$("#canvas"), $("#node")].some((part) => part.contains(document.activeElement));
  $("#canvas").innerHTML = answer.canvas;
  $("#node").innerHTML = answer.form;
  $("#node").inert = false;
  if (hadFocus) $("#canvas [aria-current]")?.focus();
  if (answer.previews) preview("");
  else $("#preview").replaceChildren();
}, 100);

function show(text, name) {
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  $("#undo").disabled = !undone.length;
  $("#node").inert = true; // until it is that of the new text
  setText(text);
}

document.addEventListener("submit", async (event) => {
  const form = event.target, action = event.submitter?.dataset.edit ?? form.dataset.edit;
  if (!action) return;
  event.preventDefault();
  const answer = await post("/job/edit", fields({ ...Object.fromEntries(new FormData(form)), action, node: node() }));
  form.closest("dialog")?.close();
  tell(answer.error ?? "", true);
  if (answer.error) return;
  undone.push([area.value, node()]);
  if (form.elements.name) form.elements.name.value = "";
  show(answer.text, answer.node);
});
document.addEventListener("change", ({ target }) => {
  if (target.dataset.column === undefined || !target.value) return;
  const dialog = $(`#prepare-${target.value}`), form = dialog.querySelector("form");
  form.reset();
  form.elements.column.value = form.querySelector("output").textContent = target.dataset.column;
  target.value = "";
  dialog.showModal();
});
document.addEventListener("click", ({ target }) => {
  if (target.id === "undo") show(...undone.pop());
  if (target.id === "show") preview("yes");
});
area.addEventListener("input", draw);
$("[name=parameters]").addEventListener("input", draw);
addEventListener("hashchange", draw);
draw();
