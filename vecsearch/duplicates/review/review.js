const GROUPS_AT_ONCE = 40;
const ROWS_AT_FIRST = 4;
const MOST_ALIGNED = 4e6; // words of one text times words of the other
const WORDS = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]|[\p{L}\p{N}\p{M}']+|\s+|[^]/gu;
const SECTIONS = {
  dropped: ["Dropped", "Each group starts with the row that is kept. The least sure come first."],
  held: ["Held apart", "Both rows of these pairs are kept: they are close, but differ in something that "
    + "could matter. Those most likely to be duplicates come first."],
};

const $ = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// Strings become text nodes, so nothing from a row is ever read as HTML.
function element(tag, properties, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

const { about, pairs: columns, kept } = JSON.parse($("data").textContent);
const pairs = columns.map(([row, id, text, of, score, kind, confidence, reason, guard, differences]) => ({
  row, id, text: text ?? kept[of][1], of, score, confidence, reason, differences,
  section: guard ? "held" : "dropped", kind: guard ?? kind, sort: sortOf(reason),
}));
const decisions = new Map(); // from a pair to its label
const filters = $("filters").elements;
let section = "dropped", groups = [], isSaved = true;

// A reason without the words that it quotes.
function sortOf(reason) {
  if (/^(adds|lacks) “/.test(reason)) return `${reason.split(" ")[0]} words`;
  const [first] = reason.split(", ");
  return first.includes(" became ") ? "words changed" : first;
}

// For each word of `text`: whether it is shared, moved, repeated or its own; with the words it lacks.
function aligned(text, other) {
  const [pieces, theirs] = [text, other].map((t) => t.match(WORDS) ?? []);
  const [a, b] = [pieces, theirs].map((all) => all.filter((p) => p.trim()));
  const [x, y] = [a, b].map((words) => words.map((word) => word.normalize("NFKC").toLowerCase()));
  const isSmall = x.length * y.length <= MOST_ALIGNED;
  const width = y.length + 1;
  const longest = new Uint16Array(isSmall ? (x.length + 1) * width : 0);
  for (let i = isSmall ? x.length - 1 : -1; i >= 0; i--) {
    for (let j = y.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = x[i] === y[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  const known = new Set(y);
  const kinds = x.map((word) => (isSmall || !known.has(word) ? "" : "shared"));
  const left = [];
  for (let i = 0, j = 0; isSmall && j < y.length;) {
    if (x[i] === y[j]) [kinds[i++], j] = ["shared", j + 1];
    else if (i < x.length && longest[(i + 1) * width + j] > longest[i * width + j + 1]) i++;
    else left.push({ before: i, word: b[j], key: y[j++] });
  }
  x.forEach((word, i) => {
    if (kinds[i]) return;
    const origin = left.findIndex(({ key }) => key === word);
    if (origin >= 0) left.splice(origin, 1);
    kinds[i] = origin >= 0 ? "moved" : known.has(word) && /[\p{L}\p{N}]/u.test(word) ? "repeated" : "own";
  });
  return { pieces, kinds, lacking: Map.groupBy(left, ({ before }) => before) };
}

function marked(text, other) {
  const { pieces, kinds, lacking } = aligned(text, other);
  const node = element("p", { className: "text", dir: "auto" });
  const addLacking = (i) => lacking.has(i) && node.append(
    element("del", {}, [lacking.get(i).map(({ word }) => word).join(" ").replace(/ ?([^\p{L}\p{N} ]) ?/gu, "$1")]), " ");
  let i = 0, run = null;
  for (const piece of pieces) {
    if (!piece.trim()) {
      (run && kinds[i] === kinds[i - 1] && !lacking.has(i) ? run : node).append(piece);
      continue;
    }
    if (lacking.has(i) || kinds[i] !== kinds[i - 1]) run = null;
    addLacking(i);
    if (kinds[i] !== "shared") run ??= node.appendChild(element("mark", { className: kinds[i] }));
    (run ?? node).append(piece);
    i++;
  }
  if (lacking.has(i)) node.append(" ");
  addLacking(i);
  return node;
}

const nameOf = (row, id) => `Row ${number(row)}${id === null ? "" : `, id ${id}`}`;
const shown = (value) => value || "(empty)";

function pairItem(pair) {
  const isDropped = pair.section === "dropped";
  const sure = `${Math.round(100 * pair.confidence)}% ${isDropped ? "sure" : "likely"}`;
  const facts = [nameOf(pair.row, pair.id), `${pair.kind}: ${pair.reason}`, sure, `cosine ${pair.score.toFixed(2)}`];
  const differing = Object.entries(pair.differences).map(([key, { row, kept: theirs }]) =>
    `${key}: ${shown(row)} (kept: ${shown(theirs)})`);
  const item = element("li", {});
  const buttons = [["Duplicate", 1], ["Different", 0]].map(([name, label]) =>
    element("button", { value: label, onclick: () => (decide(pair, label), update()) }, [name]));
  function update() {
    for (const button of buttons) button.ariaPressed = decisions.get(pair) === Number(button.value);
    item.className = decisions.get(pair) === Number(!isDropped) ? "overruled" : "";
  }
  const isFolded = differing.length > 2;
  item.append(marked(pair.text, kept[pair.of][1]),
    element("div", { className: "verdict" }, [element("p", { className: "soft" }, [facts.join(" · ")]), ...buttons]),
    element(isFolded ? "details" : "div", { className: "soft", open: Boolean(filters.column.value) }, [
      isFolded && element("summary", {}, [`Differs in ${count(differing.length, "column")}`]),
      ...differing.map((line) => element("p", {}, [line]))]));
  update();
  return item;
}

function groupItem(members) {
  const [id, text] = kept[members[0].of];
  const list = element("ol", {});
  const rest = element("button", { className: "rest" });
  function extend(more) {
    const start = list.children.length;
    list.append(...members.slice(start, start + more).map(pairItem));
    rest.textContent = `Show ${number(members.length - list.children.length)} more`;
    rest.hidden = list.children.length === members.length;
    return list.children[start];
  }
  rest.onclick = () => extend(100).querySelector("button").focus();
  extend(ROWS_AT_FIRST);
  const facts = `${nameOf(members[0].of, id)} · kept · ${count(members.length, "row")} ${SECTIONS[section][0].toLowerCase()}`;
  return element("li", {}, [element("p", { className: "text", dir: "auto" }, [text]),
    element("p", { className: "soft" }, [facts]), list, rest]);
}

function showMore() {
  const start = $("groups").children.length;
  $("groups").append(...groups.slice(start, start + GROUPS_AT_ONCE).map(groupItem));
  $("more").hidden = $("groups").children.length === groups.length;
  return $("groups").children[start];
}

function showGroups() {
  const [text, kind, sort, column] = ["text", "kind", "reason", "column"].map((name) => filters[name].value);
  const wanted = text.trim().toLowerCase();
  const has = (pair) => [pair.text, kept[pair.of][1], pair.reason].some((t) => t.toLowerCase().includes(wanted))
    || [pair.row, pair.id, pair.of, kept[pair.of][0]].some((name) => String(name).toLowerCase() === wanted);
  const passing = pairs.filter((pair) => pair.section === section && (!kind || pair.kind === kind)
    && (!sort || pair.sort === sort) && (!column || Object.hasOwn(pair.differences, column)) && (!wanted || has(pair)));
  const sign = section === "dropped" ? 1 : -1;
  passing.sort((a, b) => sign * (a.confidence - b.confidence || a.score - b.score));
  groups = [...Map.groupBy(passing, (pair) => pair.of).values()];
  $("status").textContent = `${count(passing.length, "row")} in ${count(groups.length, "group")}.`;
  $("groups").replaceChildren();
  showMore();
}

function offer(select, all, values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 40);
  select.replaceChildren(new Option(all, ""), ...commonest.map(([value, n]) => new Option(`${value} (${number(n)})`, value)));
  select.hidden = !counts.size;
}

function showSection(name) {
  section = name;
  const own = pairs.filter((pair) => pair.section === name);
  for (const button of $("sections").children) button.ariaPressed = button.value === name;
  const isUnlisted = name === "held" && about.counts.held_apart > own.length;
  $("explanation").textContent = isUnlisted ? "To list these pairs, run dedupe with --list-held." : SECTIONS[name][1];
  offer(filters.kind, "Every kind", own.map((pair) => pair.kind));
  offer(filters.reason, "Every reason", own.map((pair) => pair.sort));
  offer(filters.column, "Any columns", own.flatMap((pair) => Object.keys(pair.differences)));
  showGroups();
}

function decide(pair, label) {
  if (decisions.get(pair) === label) decisions.delete(pair);
  else decisions.set(pair, label);
  isSaved = !decisions.size;
  $("decided").hidden = !decisions.size;
  $("decided").firstElementChild.textContent = count(decisions.size, "decision");
}

function save() {
  const now = [...decisions].map(([pair, label]) => [kept[pair.of][1], pair.text, label, pair.row]);
  const byPair = new Map([...about.decisions, ...now].map((d) => [JSON.stringify([d[0], d[1], d[0] === d[1] && d[3]]), d]));
  const lines = [...byPair.values()].map(([text_a, text_b, label, row]) => `${JSON.stringify({ text_a, text_b, label, row })}\n`);
  element("a", { href: URL.createObjectURL(new Blob(lines)), download: "decisions.jsonl" }).click();
  isSaved = true;
}

const { counts, settings, columns: differing } = about;
const listed = (entries) => Object.entries(entries).map(([key, value]) => `${key}: ${value}`).join(" · ");
$("summary").textContent = `${count(counts.rows, "row")}: ${number(counts.kept)} kept and ${number(counts.dropped)} dropped `
  + `(${["exact", "normalised", "semantic"].map((kind) => `${number(counts[kind])} ${kind}`).join(", ")}).`;
$("settings").textContent = listed(settings);
if (Object.keys(differing).length) $("columns").textContent = `Dropped rows that differ from the kept one, by column: ${listed(differing)}`;
for (const [name, total] of [["dropped", counts.dropped], ["held", counts.held_apart]]) {
  $("sections").append(element("button", { value: name, onclick: () => showSection(name) }, [`${SECTIONS[name][0]} (${number(total)})`]));
}
$("filters").oninput = showGroups;
$("filters").onsubmit = (event) => event.preventDefault();
$("more").onclick = () => showMore().querySelector("button").focus({ preventScroll: true });
$("save").onclick = save;
addEventListener("beforeunload", (event) => isSaved || event.preventDefault());
showSection("dropped");
