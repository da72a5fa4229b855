// One document, as every list shows it.
import { count, element, lazyDetails } from "./dom.js";
import { changed, withFilter } from "./state.js";

const SHORT_TEXT = 320;
const SHORT_VALUE = 30;
const FIELDS_SHOWN = 3;
const PLACE_KEYS = ["source", "headings", "line", "end_line", "page", "position"];
const SCORES = {
  rerank_score: "Reranked", hybrid_score: "Hybrid", keyword_score: "Keywords",
  score: "Similarity", similarity: "Typical",
};
const PIECES = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]|[\p{L}\p{N}\p{M}]+(?:\+\+|#)?|[^]/gu;

function marked(text, words = []) {
  const wanted = new Set(words.flatMap((word) => word.match(PIECES).filter((p) => !/[.,']/.test(p))));
  const node = element("span", {});
  for (const piece of wanted.size ? text.match(PIECES) ?? [] : [text]) {
    node.append(wanted.has(piece) ? element("mark", {}, piece) : piece);
  }
  node.normalize();
  return node;
}

function textOf({ text, matched, snippet }) {
  const paragraph = element("p", { dir: "auto" });
  if (text.length <= SHORT_TEXT) return element("p", { dir: "auto" }, marked(text, matched));
  const start = snippet && !text.startsWith(snippet.text.slice(0, 20)) ? "…" : "";
  const short = `${start}${snippet?.text ?? text.slice(0, SHORT_TEXT)}…`;
  const button = element("button", { className: "link", type: "button" });
  const show = (isWhole) => {
    Object.assign(button, { textContent: isWhole ? "Show less" : "Show all", onclick: () => show(!isWhole) });
    paragraph.firstChild.replaceWith(marked(isWhole ? text : short, matched));
  };
  paragraph.append("", " ", button);
  show(false);
  return paragraph;
}

function fieldsOf(metadata, prefix = "") {
  return Object.entries(metadata).flatMap(([key, value]) => {
    if (value === null || value === "" || value.length === 0) return [];
    return value.constructor === Object ? fieldsOf(value, `${prefix}${key}.`) : [[prefix + key, value]];
  });
}

function field([key, value]) {
  const items = [value].flat().map((item) => (typeof item === "object" ? JSON.stringify(item)
    : element("a", { href: withFilter(key, item), title: `Only where ${key} is this` }, String(item))));
  return element("span", {}, `${key}: `, ...items.flatMap((item) => [", ", item]).slice(1));
}

function placeOf({ metadata: { source, headings, page, line }, snippet }) {
  const where = page ? `, page ${page}` : line ? `:${snippet?.line ?? line}` : "";
  return element("h3", {}, element("a", { href: withFilter("source", source) }, source + where),
    " ", (snippet?.headings ?? headings).join(" › "));
}

function explanationOf({ matches, unknown }, score) {
  const shown = matches.slice(0, 6).filter((match) => match.score >= 0.005);
  const rest = score - shown.reduce((sum, match) => sum + match.score, 0);
  const row = (name, value) => element("tr", {}, element("td", {}, name), element("td", {}, value.toFixed(2)));
  return element("table", {},
    element("caption", {}, "What each pair of words adds"),
    ...shown.map((match) => row(`${match.query} ~ ${match.document}`, match.score)),
    row("other pairs", rest), row("Similarity", score),
    unknown.length && element("tr", {}, element("td", { colSpan: 2 }, `Unknown: ${unknown.join(", ")}`)));
}

// `explain`, for a hit, fetches it again with its explanation.
export function card(item, { usefulKeys = [], explain } = {}) {
  const { id, metadata, duplicates } = item;
  const isPassage = Array.isArray(metadata.headings) && typeof metadata.source === "string";
  const fields = fieldsOf(metadata).filter(([key]) => !(isPassage && PLACE_KEYS.includes(key)));
  const rank = ([key]) => (usefulKeys.includes(key) ? usefulKeys.indexOf(key) : usefulKeys.length);
  const shown = fields.filter(([, value]) => JSON.stringify(value).length <= SHORT_VALUE)
    .sort((a, b) => rank(a) - rank(b)).slice(0, FIELDS_SHOWN);
  const rest = [element("span", {}, `id: ${id}`), ...fields.filter((f) => !shown.includes(f)).map(field)];
  const scoreKey = Object.keys(SCORES).find((key) => key in item);
  const why = async () => explain().then((hit) => explanationOf(hit.explanation, hit.score));
  return element("li", {}, isPassage && placeOf(item), textOf(item), element("footer", {},
    scoreKey && element("b", {}, `${SCORES[scoreKey]} ${item[scoreKey].toFixed(2)}`),
    ...shown.map(field),
    duplicates && element("span", {}, `and ${count(duplicates, "duplicate")}`),
    element("a", { className: "like", href: changed({ like: id, q: null, view: null }) }, "More like this"),
    explain && lazyDetails(["Why?"], why),
    element("details", {}, element("summary", {}, "Details"), element("div", { className: "fields" }, ...rest))));
}
