// The hits for a query; or with only a filter, the documents that pass it.
import { get } from "./api.js";
import { card } from "./cards.js";
import { count, element, number, pagedList } from "./dom.js";
import { filters, state } from "./state.js";

const PAGE = 20;
const DEEPEST = 1000;

export async function searchView(signal, say, usefulKeys) {
  const now = state();
  const [like, where] = [now.get("like"), filters()];
  if (like === null && !now.get("q")?.trim()) {
    return where.length ? documentsView(where, signal, say, usefulKeys) : (say(""), "");
  }
  const asked = { where, [like === null ? "q" : "like"]: like ?? now.get("q") };
  for (const key of ["mode", "collapse", "rerank"]) asked[key] = now.get(key);
  const origin = like !== null && element("section", { id: "origin" }, element("h2", {}, "More like"),
    element("ol", {}, card(await get(`documents/${encodeURIComponent(like)}`, {}, signal), { usefulKeys })));

  async function explained(hit, k) {
    const { hits } = await get("search", { ...asked, offset: k - PAGE, k: PAGE, explain: true });
    return hits.find((other) => other.id === hit.id) ?? Promise.reject(new Error("The index has changed."));
  }
  const shown = new Set();
  let offset = 0;
  return element("div", {}, origin, await pagedList(async () => {
    const { hits, notices = [] } = await get("search", { ...asked, offset, k: PAGE, highlight: true }, signal);
    const end = (offset += PAGE);
    const fresh = hits.filter((hit) => !shown.has(hit.id) && shown.add(hit.id));
    const hasMore = hits.length === PAGE && offset < DEEPEST;
    const isAll = hits.length < PAGE;
    say(notices.join(" ") || (isAll ? count(shown.size, "hit") : `The best ${shown.size} hits`));
    return [fresh.map((hit) => card(hit, { usefulKeys, explain: () => explained(hit, end) })), hasMore];
  }));
}

function documentsView(where, signal, say, usefulKeys) {
  return pagedList(async (offset) => {
    const { documents, total, notices } = await get("documents", { where, offset, limit: PAGE }, signal);
    const end = offset + documents.length;
    say(notices.join(" ") || (end < total ? `${number(end)} of ` : "") + count(total, "document"));
    return [documents.map((document) => card(document, { usefulKeys })), end < total];
  });
}
