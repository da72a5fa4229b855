// The filters that have been clicked, and the values that can be.
import { get } from "./api.js";
import { $, element, number } from "./dom.js";
import { changed, filters, state, withFilter } from "./state.js";

const VALUES = 8;

// Keys by which documents fall into a few groups, the fewest first. An id is of no use.
export const byUse = (facets) => facets.filter((facet) => facet.distinct > 1 && facet.values[0][1] > 1)
  .sort((a, b) => a.distinct / a.documents ** 2 - b.distinct / b.documents ** 2);

export function showChosen() {
  const chosen = state().getAll("where");
  $("chosen").replaceChildren(...chosen.map((filter) => element("a", {
    className: "chip", href: changed({ where: chosen.filter((other) => other !== filter) }),
    ariaLabel: `Remove the filter ${filter}`,
  }, `${filter} ✕`)));
}

export async function showFacets(signal) {
  const panel = $("facets").lastElementChild;
  if (!$("facets").open) return;
  const { facets = [] } = await get("facets", { where: filters(), top: VALUES }, signal).catch(() => ({}));
  if (signal.aborted) return;
  const useful = byUse(facets);
  const rows = [...useful, ...facets.filter((facet) => !useful.includes(facet))].slice(0, 50).map(
    ({ key, distinct, values }) => element("p", {}, element("b", {}, key),
      ...values.slice(0, values[0][1] > 1 ? VALUES : 2).map(([value, documents]) =>
        element("a", { className: "chip", href: withFilter(key, value), title: String(value) },
          element("span", {}, String(value)), element("small", {}, number(documents)))),
      distinct > VALUES && element("small", {}, `of ${number(distinct)} values`)));
  panel.replaceChildren(...(rows.length ? rows : ["These documents have no values to filter by."]));
}
