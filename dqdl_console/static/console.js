// What every page has: forms that are sent in place, and a task that is followed to its end.
export const $ = (selector) => document.querySelector(selector);

export function tell(text, isFault = false) {
  $("#notice").textContent = text;
  $("#notice").className = isFault ? "fail" : "pass";
}

// Returns the answer, which has `error` if the console could not do it.
export async function post(address, fields, hasFile = false) {
  try {
    const response = await fetch(address, { method: "POST", body: hasFile ? fields : new URLSearchParams(fields) });
    return response.headers.get("Content-Type") === "application/json" ? response.json() : { error: await response.text() };
  } catch {
    return { error: "The console is not running. Start it again, and open the address that it prints." };
  }
}

// Returns a function of which only the latest call goes on. Each call gets a test of whether it still is that one.
export function latest(act, delay) {
  let calls = 0, running = Promise.resolve();
  return (...given) => {
    const call = ++calls, isLatest = () => call === calls;
    setTimeout(() => (running = running.then(() => isLatest() && act(isLatest, ...given))), delay);
  };
}

export async function follow(address, onNews) {
  for (;;) {
    const news = await fetch(address).then((response) => response.json()).catch(() => null);
    if (!news) return tell("The console is not running, so this task has stopped.", true);
    if (news.state !== "running") return news;
    onNews(news);
    await new Promise((resume) => setTimeout(resume, 300));
  }
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (form.ariaBusy === "true" || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  const fields = new FormData(form);
  form.ariaBusy = "true";
  const answer = await post(button?.getAttribute("formaction") ?? form.getAttribute("action"), fields, form.enctype === "multipart/form-data");
  form.ariaBusy = "false";
  tell(answer.error ?? answer.told ?? "", Boolean(answer.error));
  if (answer.go) {
    sessionStorage.setItem("told", answer.told);
    location.assign(answer.go);
  } else if (!answer.error) form.dispatchEvent(new CustomEvent("answer", { detail: { ...answer, sent: fields } }));
});

document.addEventListener("click", ({ target }) => {
  const boxes = [...document.querySelectorAll(`[type=checkbox][name="${target.dataset?.tick}"]`)];
  const ticks = boxes.some((box) => !box.checked);
  for (const box of boxes) box.checked = ticks;
  if (target.matches("[data-close]")) target.closest("dialog").close();
});

$("#quarantine")?.addEventListener("input", ({ target, currentTarget: form }) => {
  if (!target.dataset.place) return;
  const boxOf = (cell) => cell.closest("tr").querySelector("[name=row]");
  target.classList.toggle("edited", target.value !== target.defaultValue);
  boxOf(target).checked = true;
  const columns = JSON.parse($("#columns").content.textContent);
  const edits = [...form.querySelectorAll(".edited")].map((cell) => [boxOf(cell).value, columns[cell.dataset.place], cell.value]);
  form.querySelector("[name=edits]").value = JSON.stringify(edits);
});

if (sessionStorage.getItem("told")) tell(sessionStorage.getItem("told"));
sessionStorage.removeItem("told");

$("#log")?.scrollTo(0, $("#log").scrollHeight); // a command ends on its summary
if ($("[data-follow]")) {
  follow($("[data-follow]").dataset.follow, (news) => {
    $("#progress").textContent = news.progress;
    $("#log").textContent = news.log;
    $("#log").scrollTop = $("#log").scrollHeight;
  }).then((ended) => ended && location.reload());
}
