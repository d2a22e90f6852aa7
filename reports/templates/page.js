"use strict";
document.documentElement.classList.add("has-script");

// The address holds the open rule and the filters, as #rule-3?outcome=fail. A notebook's frame has none of its own.
const hasAddress = window === top;
const section = document.querySelector("[data-filtered]");
const controls = [...(section?.querySelectorAll("input, select") ?? [])];
const items = [...(section?.querySelectorAll(section.dataset.filtered) ?? [])];
const texts = items.map((item) =>
  [...item.querySelectorAll("[data-searched]")].map((part) => part.textContent).join(" ").toLowerCase());
const visible = () => items.filter((item) => item.offsetParent);

function choices() {
  const isChosen = (control) => (control.type === "radio" ? control.checked && control.value !== "all" : control.value);
  return new URLSearchParams(controls.filter(isChosen).map((control) => [control.name, control.value]));
}

function choose(chosen) {
  for (const control of controls) {
    const value = chosen.get(control.name) ?? "";
    const offered = controls.some((each) => each.name === control.name && each.value === value);
    if (control.type === "radio") control.checked = control.value === (offered ? value : "all");
    else control.value = value;
    if (control.selectedIndex < 0) control.value = "";
  }
  apply();
}

function has(item, select) {
  const keys = select.selectedOptions[0].dataset.keys;
  return keys ? keys.split(" ").includes(item.id.replace("rule-", "")) : JSON.parse(item.dataset[select.name]).includes(select.value);
}

function apply() {
  if (!section) return;
  const words = section.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const selects = controls.filter((control) => control.matches("select") && control.value);
  items.forEach((item, place) => {
    item.hidden = !words.every((word) => texts[place].includes(word)) || !selects.every((select) => has(item, select));
  });
  for (const group of section.querySelectorAll("[data-group]")) group.hidden = !group.querySelector(".item:not([hidden])");
  const shown = visible().length, status = section.querySelector("[role=status]");
  status.textContent = shown === items.length ? "" : `Showing ${shown} of ${items.length} ${status.dataset.noun}`;
}

function address() {
  const [id, query] = location.hash.slice(1).split("?");
  return { id, chosen: new URLSearchParams(query) };
}

function remember(id) {
  const query = choices().toString();
  if (hasAddress) history.replaceState(null, "", `#${id}${query && `?${query}`}`);
}

function reveal(id, scrolls) {
  const target = document.getElementById(id);
  if (!target) return;
  if (!target.offsetParent && scrolls) choose(new URLSearchParams());
  if (target.matches("details")) target.open = true;
  if (scrolls) target.scrollIntoView();
  (target.querySelector("summary") ?? target).focus({ preventScroll: true });
}

// After Back or a reload the browser returns to where the reader was, so only a new address is scrolled to.
function follow() {
  const { id, chosen } = address();
  choose(chosen);
  reveal(id, !history.state?.seen);
}

// Selecting and copying works in a file and in a notebook's frame, where the clipboard API may be refused.
function copy(button) {
  const holder = document.getElementById(button.dataset.copy) ?? button.closest("[data-copyable]");
  const label = (button.dataset.label ??= button.textContent);
  getSelection().selectAllChildren(holder.querySelector("code"));
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = label), 1500);
}

section?.addEventListener("input", () => {
  apply();
  remember(address().id);
});
section?.querySelector("[data-expand]")?.addEventListener("click", ({ target }) => {
  const open = target.textContent === "Expand all";
  for (const item of visible()) for (const each of [item, ...item.querySelectorAll("details")]) each.open = open;
  target.textContent = open ? "Collapse all" : "Expand all";
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]"), rule = event.target.closest("summary")?.parentElement;
  const inside = link?.getAttribute("href").match(/^#(.*)/)?.[1];
  if (link && hasAddress) history.replaceState({ seen: true }, "");
  if (inside && (!hasAddress || location.hash === `#${inside}`)) {
    event.preventDefault();
    reveal(inside, true);
  }
  if (!link && items.includes(rule)) remember(rule.open ? "" : rule.id);
  if (event.target.matches("[data-copy]")) copy(event.target);
});
addEventListener("hashchange", follow);
// A browser may restore the controls after this script has run.
addEventListener("pageshow", () => hasAddress && setTimeout(() => choose(address().chosen)));
follow();
