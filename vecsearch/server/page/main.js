// Keeps the form, the address and the view in step.
import { get, Locked } from "./api.js";
import { $, count } from "./dom.js";
import { byUse, showChosen, showFacets } from "./facets.js";
import { searchView } from "./search.js";
import { changed, state } from "./state.js";
import { topicsView } from "./topics.js";

const FACETS_AT_ONCE = 100_000; // in a larger index, counting them would hold up the first search
const CHOICES = "[type=checkbox], select";
const form = $("search");
const fields = [...form.elements].filter((field) => field.name);
let pending = new AbortController();
let typing, usualMode, usefulKeys = [];

async function render() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  const view = state().get("view") === "clusters" ? "clusters" : "search";
  for (const part of form.querySelectorAll("[data-view]")) part.hidden = part.dataset.view !== view;
  for (const name of ["search", "clusters"]) {
    $(`${name}-tab`).href = changed({ view: name === "clusters" && name });
    $(`${name}-tab`).ariaCurrent = name === view ? "page" : null;
  }
  showChosen();
  showFacets(signal);
  const say = (message) => signal.aborted || ($("status").textContent = message);
  const slow = setTimeout(say, 200, view === "search" ? "Searching…" : "Clustering…");
  $("view").ariaBusy = true;
  const content = await (view === "search" ? searchView : topicsView)(signal, say, usefulKeys)
    .catch((error) => (signal.aborted || showError(error), ""));
  clearTimeout(slow);
  if (signal.aborted) return; // a newer search has begun
  $("view").replaceChildren(content);
  $("view").ariaBusy = false;
}

function showError(error) {
  $("status").textContent = error.message;
  if (!(error instanceof Locked)) return;
  [form.hidden, $("unlock").hidden, $("token").value] = [true, false, ""];
  $("token").focus();
}

function restore() {
  clearTimeout(typing);
  for (const field of fields) {
    if (field.type === "checkbox") field.checked = state().has(field.name);
    else field.value = state().get(field.name) ?? (field.name === "mode" ? usualMode : "");
  }
  return render();
}

// Typing makes one history entry, which the next keys replace until it is confirmed.
function go(address, isDraft = false) {
  const isSame = new URL(address, location).search === location.search;
  history[isSame || history.state?.isDraft ? "replaceState" : "pushState"]({ isDraft }, "", address);
}

function submit(isDraft) {
  clearTimeout(typing);
  const values = Object.fromEntries(fields.map(({ name, type, checked, value }) =>
    [name, type === "checkbox" ? checked && "on" : !(name === "mode" && value === usualMode) && value]));
  const before = location.search;
  go(changed(values.q ? { ...values, like: null } : values), isDraft);
  if (location.search !== before || !isDraft) render();
}

const confirm = () => history.replaceState({ isDraft: false }, "");

async function start() {
  const info = await get("info").catch(showError);
  if (!info) return;
  $("name").textContent = info.name;
  $("facts").textContent = count(info.documents, "document");
  document.title = `${info.name} · vecsearch`;
  usualMode = info.mode;
  const keys = get("facets", { top: 1 }).then(({ facets }) => {
    $("facets").hidden = !facets.length;
    usefulKeys = byUse(facets).map((facet) => facet.key);
  }, () => {});
  if (info.documents <= FACETS_AT_ONCE) await keys;
  [form.hidden, $("unlock").hidden, $("rerank").hidden] = [false, true, !info.rerank];
  restore();
  $("q").focus();
}

form.addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  if (!target.matches(CHOICES)) typing = setTimeout(submit, target.name === "q" ? 80 : 400, true);
});
form.addEventListener("change", ({ target }) => target.matches(CHOICES) && (confirm(), submit(false)));
form.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.name && submit(false));
form.addEventListener("submit", (event) => event.preventDefault());
$("facets").addEventListener("toggle", () => showFacets(pending.signal));

$("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  start();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  confirm();
  go(link.href);
  if (!form.hidden) restore().then(() => scrollTo(0, 0));
});

// "/" goes to the search box, and the arrows walk through the results.
document.addEventListener("keydown", (event) => {
  const stops = [$("q"), ...$("view").querySelectorAll("li > details > summary, a.like")]
    .filter((stop) => stop.checkVisibility());
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const at = stops.indexOf(document.activeElement);
  const slash = event.key === "/" && !event.target.matches("input");
  const next = slash ? $("q") : step && at >= 0 ? stops[at + step] : null;
  if (!next) return;
  event.preventDefault();
  next.focus();
});

addEventListener("popstate", () => form.hidden || restore());
start();
