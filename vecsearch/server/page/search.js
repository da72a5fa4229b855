// The address holds the whole state, so every view can be shared and the back button works.
import { element } from "./dom.js";

const PAGE_SIZE = 20;
const LONGEST_TEXT = 1200;
const PIECES = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]|[\p{L}\p{N}\p{M}]+(?:['’][a-z]+|\+\+|#)?|[^]/gu;

const $ = (id) => document.getElementById(id);
const form = $("search");
const state = () => new URLSearchParams(location.search);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
let pending = new AbortController();
let typing;
let usualMode = "vector";

async function get(path, signal) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  $("unlock").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "That token is wrong." : "");
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
}

function highlighted(text, words = []) {
  const shown = text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
  const node = element("p", { dir: "auto" }, ...(shown.match(PIECES) ?? []).map((piece) => {
    const matches = words.includes(piece) || words.includes(piece.split(/['’]/)[0]);
    return matches ? element("mark", {}, piece) : piece;
  }));
  node.normalize();
  return node;
}

function documentItem({ id, text, metadata = {}, matched, duplicates, ...scores }) {
  const score = scores.rerank_score ?? scores.hybrid_score ?? scores.keyword_score ?? scores.score;
  const like = state();
  for (const key of ["q", "k", "view"]) like.delete(key);
  like.set("like", id);
  const facts = Object.entries(metadata).map(([key, value]) =>
    `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  if (duplicates) facts.push(`and ${count(duplicates, "duplicate")}`);
  return element("li", {}, highlighted(text, matched), element("footer", {},
    element("b", { title: "The score that ranks it" }, score.toFixed(2)),
    ...[`id: ${id}`, ...facts].map((fact) => element("span", {}, fact)),
    element("a", { href: `?${like}` }, "More like this")));
}

function clusterItem({ size, words, typical, members }) {
  const documents = members.map((member) => documentItem({ ...member, score: member.similarity }));
  return element("li", {}, element("details", {},
    element("summary", {}, element("b", {}, words.join(", ")), element("span", {}, count(size, "document")),
      highlighted(typical[0].slice(0, 200))),
    element("ol", {}, ...documents)));
}

async function clustersView(signal) {
  $("status").textContent = "Clustering…";
  const { documents, clusters } = await get("clusters", signal);
  return [`${count(clusters.length, "cluster")} in ${count(documents, "document")}`, clusters.map(clusterItem)];
}

async function searchView(signal) {
  const now = state();
  if (!now.has("like") && !now.get("q")?.trim()) return ["", []];
  const request = new URLSearchParams({ k: now.get("k") ?? PAGE_SIZE, highlight: true });
  for (const key of [now.has("like") ? "like" : "q", "mode", "collapse", "rerank"]) {
    if (now.has(key)) request.set(key, now.get(key));
  }
  const filter = now.get("filter")?.trim() ?? "";
  for (const part of filter.startsWith("{") ? [filter] : filter.split(";")) {
    if (part.trim()) request.append("where", part);
  }
  const { hits, notices = [] } = await get(`search?${request}`, signal);
  const about = now.has("like") ? ` like document ${now.get("like")}` : "";
  const hasMore = hits.length === Number(request.get("k")) && hits.length < 1000;
  return [notices.join(" ") || count(hits.length, "hit") + about, hits.map(documentItem), hasMore];
}

async function render() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  const inClusters = state().get("view") === "clusters";
  form.hidden = inClusters;
  $("clusters-tab").ariaCurrent = inClusters ? "page" : null;
  $("search-tab").ariaCurrent = inClusters ? null : "page";
  const [status, items, hasMore] = await (inClusters ? clustersView : searchView)(signal)
    .catch((error) => [error.message, []]);
  if (signal.aborted) return; // a newer search has begun
  $("status").textContent = status;
  $("results").replaceChildren(...items);
  $("more").hidden = !hasMore;
}

function restore() {
  const now = state();
  for (const field of form.elements) {
    if (field.type === "checkbox") field.checked = now.has(field.name);
    else field.value = now.get(field.name) ?? (field.name === "mode" ? usualMode : "");
  }
  return render();
}

function search() {
  clearTimeout(typing);
  const next = new URLSearchParams([...new FormData(form)].filter(([key, value]) =>
    value && !(key === "mode" && value === usualMode)));
  if (!next.has("q") && state().has("like")) next.set("like", state().get("like"));
  history.replaceState(null, "", `?${next}`);
  render();
}

async function start() {
  restore();
  const info = await get("info").catch(() => null);
  if (!info) return;
  usualMode = info.mode;
  form.elements.mode.value = state().get("mode") ?? usualMode;
  $("name").textContent = info.name;
  document.title = `${info.name} · vecsearch`;
  $("facts").textContent = count(info.documents, "document");
  $("rerank").hidden = !info.rerank;
}

form.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, 80);
});
form.addEventListener("keydown", (event) => event.key === "Enter" && search());
form.addEventListener("submit", (event) => event.preventDefault());

$("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  start();
});

$("more").addEventListener("click", () => {
  const next = state();
  next.set("k", Math.min(1000, Number(next.get("k") ?? PAGE_SIZE) * 2));
  history.replaceState(null, "", `?${next}`);
  render();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  restore().then(() => scrollTo(0, 0));
});

// "/" goes to the search box, and the arrows walk through the results.
document.addEventListener("keydown", (event) => {
  const stops = [$("q"), ...$("results").querySelectorAll("summary, a")].filter((e) => e.checkVisibility());
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const at = stops.indexOf(document.activeElement);
  const slash = event.key === "/" && !event.target.matches("input");
  const next = slash ? $("q") : step && at >= 0 ? stops[at + step] : null;
  if (!next) return;
  event.preventDefault();
  next.focus();
});

addEventListener("popstate", restore);
start();
