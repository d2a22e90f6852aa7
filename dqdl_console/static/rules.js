// The editor of rules. The server counts characters, where a browser counts UTF-16 units.
import { $, follow, latest, post, tell } from "./console.js";
import { area, fields, form, setText } from "./draft.js";

const here = form.getAttribute("action"), copy = $(".editor pre"), list = $("#suggestions");
const PIECE = /(?<comment>#.*)|(?<string>"(?:[^"\\\n]|\\.)*"?)|(?<type>\b[A-Z]\w+)|(?<number>\b\d[\d.]*)|\w+|[^]/gu;
const units = (characters) => [...area.value].slice(0, characters).join("").length;
let suggestions = [], active = 0;

function paint(marks = []) {
  const places = marks.map(([start, end, severity]) => [units(start), units(Math.max(end, start + 1)), severity]);
  const pieces = document.createDocumentFragment();
  for (const { 0: text, index, groups } of `${area.value}\n`.matchAll(PIECE)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    const mark = places.find(([start, end]) => start < index + text.length && end > index);
    const span = (kind || mark) && Object.assign(document.createElement("span"), { textContent: text, className: kind ?? "" });
    if (mark) span.dataset.mark = mark[2];
    pieces.append(span || text);
  }
  copy.replaceChildren(pieces);
}

const judge = latest(async (isLatest) => {
  const answer = await post(`${here}/judge`, fields());
  if (!isLatest()) return;
  $("#verdicts").ariaBusy = "false";
  if (answer.error) return tell(answer.error, true);
  $("#verdicts").innerHTML = answer.html;
  paint(answer.marks);
}, 120);

function caretBox() {
  const walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT), range = new Range();
  let before = Math.max(area.selectionStart - 1, 0); // an empty range has no box
  while (walker.nextNode() && before >= walker.currentNode.length) before -= walker.currentNode.length;
  range.setStart(walker.currentNode, Math.min(before, walker.currentNode.length - 1));
  range.setEnd(walker.currentNode, range.startOffset + 1);
  return range.getBoundingClientRect();
}

function offer(found, chosen = 0) {
  [suggestions, active, list.hidden] = [found, chosen, !found.length];
  list.replaceChildren(...found.map(({ text }, at) =>
    Object.assign(document.createElement("li"), { id: `suggestion-${at}`, role: "option", textContent: text, ariaSelected: at === active })));
  area.setAttribute("aria-activedescendant", found.length ? `suggestion-${active}` : "");
  if (!found.length) return;
  const caret = caretBox(), frame = copy.getBoundingClientRect();
  Object.assign(list.style, { left: `${Math.max(0, Math.min(caret.left - frame.left, frame.width / 2))}px`, top: `${Math.max(0, caret.bottom - frame.top) + 4}px` });
  list.children[active].scrollIntoView({ block: "nearest" });
  $("#hover").textContent = found[active].detail;
}

const assist = latest(async (isLatest, suggests) => {
  const answer = await post(`${here}/assist`, fields({ cursor: [...area.value.slice(0, area.selectionStart)].length }));
  if (!isLatest() || answer.error) return;
  $("#hover").textContent = answer.hover ?? "";
  const isNews = ({ text, start }) => text !== area.value.slice(units(start), area.selectionStart);
  offer(suggests && document.activeElement === area ? answer.suggestions.filter(isNews) : []);
}, 40);

function take({ text, start, kind }) {
  const closes = kind === "column" && area.value[units(start) - 1] === '"' && area.value[area.selectionStart] !== '"';
  area.setSelectionRange(units(start), area.selectionStart);
  document.execCommand("insertText", false, text + (closes ? '"' : kind === "rule" ? " " : "")); // which Ctrl+Z can undo
}

async function showOffers(task) {
  history.replaceState(null, "", `?${new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), offers: task })}`);
  $("#offers").textContent = "Recommending…";
  const ended = await follow(`/tasks/${task}/state`, (news) => ($("#offers").textContent = news.progress || "Recommending…"));
  if (ended?.state !== "succeeded") return ($("#offers").textContent = ended?.log ?? "");
  $("#offers").innerHTML = await (await fetch(`/tasks/${task}/rules`)).text();
  $("#offers").scrollIntoView();
}

area.addEventListener("input", (event) => {
  paint();
  offer([]);
  $("#verdicts").ariaBusy = "true";
  judge();
  assist(event.inputType === "insertText" && /^[\w" ]$|^\w+ $/.test(event.data ?? ""));
});
area.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[event.key];
  if (event.key === " " && event.ctrlKey) assist(true);
  else if (list.hidden) return event.key.startsWith("Arrow") && assist(false);
  else if (step !== undefined) offer(suggestions, (active + step) % suggestions.length);
  else if (event.key === "Enter") take(suggestions[active]);
  else if (event.key === "Escape") offer([]);
  else return;
  event.preventDefault();
});
area.addEventListener("click", () => assist(false));
area.addEventListener("blur", () => offer([]));
list.addEventListener("mousedown", (event) => {
  event.preventDefault();
  const at = [...list.children].indexOf(event.target);
  if (at >= 0) take(suggestions[at]);
});
form.addEventListener("answer", ({ detail }) => {
  if (detail.text) setText(detail.text);
  if (detail.task) showOffers(detail.task);
});
document.addEventListener("click", async ({ target }) => {
  if (target.dataset?.line) {
    const start = area.value.split("\n").slice(0, target.dataset.line - 1).join("\n").length + 1;
    area.focus();
    area.setSelectionRange(start, (area.value + "\n").indexOf("\n", start));
  }
  if (target.id !== "keep") return;
  const rules = [...document.querySelectorAll("[name=offer]:checked")].map((box) => box.value);
  const answer = rules.length
    ? await post(`${here}/keep`, fields({ chosen: `${target.dataset.head}\nRules = [${rules.join(",\n")}]` }))
    : { error: "Tick the rules to keep first." };
  tell(answer.error ?? "The rules are in the editor, and not saved yet.", Boolean(answer.error));
  if (answer.error) return;
  setText(answer.text);
  area.focus();
});

paint();
judge();
const offers = new URLSearchParams(location.search).get("offers");
if (/^\w+$/.test(offers ?? "")) showOffers(offers);
