"use strict";
document.documentElement.classList.add("has-script");

function setUpFilters(section) {
  const items = [...section.querySelectorAll(section.dataset.filtered)];
  const texts = items.map((item) =>
    [...item.querySelectorAll("[data-searched]")].map((part) => part.textContent).join(" ").toLowerCase());
  const search = section.querySelector("[type=search]");
  const selects = [...section.querySelectorAll("select")];
  const status = section.querySelector("[role=status]");
  const visible = () => items.filter((item) => item.offsetParent);

  function apply() {
    const words = search.value.toLowerCase().split(/\s+/);
    const chosen = selects.filter((select) => select.value).map((select) => select.value.split(" "));
    items.forEach((item, place) => {
      const key = item.id.replace("rule-", "");
      item.hidden = !words.every((word) => texts[place].includes(word)) || !chosen.every((keys) => keys.includes(key));
    });
    const shown = visible().length;
    status.textContent = shown === items.length ? "" : `Showing ${shown} of ${items.length} ${status.dataset.noun}`;
  }

  section.addEventListener("input", apply);
  section.addEventListener("unfilter", () => {
    for (const control of [search, ...selects]) control.value = "";
    section.querySelector("[value=all]")?.click();
    apply();
  });
  section.querySelector("[data-expand]")?.addEventListener("click", ({ target }) => {
    const open = target.textContent === "Expand all";
    for (const item of visible()) for (const each of [item, ...item.querySelectorAll("details")]) each.open = open;
    target.textContent = open ? "Collapse all" : "Expand all";
  });
}

function reveal(id) {
  const target = document.getElementById(id);
  if (!target) return;
  if (!target.offsetParent) target.dispatchEvent(new Event("unfilter", { bubbles: true }));
  if (target.matches("details")) target.open = true;
  target.scrollIntoView();
  (target.querySelector("summary") ?? target).focus({ preventScroll: true });
}

// Selecting and copying works in a file and in a notebook's frame, where the clipboard API may be refused.
function copy(button) {
  getSelection().selectAllChildren(button.closest("[data-copyable]").querySelector("code"));
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.querySelectorAll("[data-filtered]").forEach(setUpFilters);
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link) {
    // In a notebook's frame the link would lead to the notebook's own address.
    if (window !== top) event.preventDefault();
    reveal(link.getAttribute("href").slice(1));
  }
  if (event.target.matches("[data-copy]")) copy(event.target);
});
reveal(location.hash.slice(1));
