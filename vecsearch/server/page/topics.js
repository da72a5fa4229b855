// The clusters, their documents, and their map.
import { get } from "./api.js";
import { card } from "./cards.js";
import { count, element, lazyDetails, number, pagedList } from "./dom.js";
import { filters, state } from "./state.js";

const colourOf = (cluster) => `hsl(${(cluster * 137.5 + 210) % 360} 62% ${cluster % 2 ? 58 : 46}%)`;

export async function topicsView(signal, say, usefulKeys) {
  const asked = { k: state().get("topics"), where: filters() };
  const { documents, sampled, clusters } = await get("clusters", { ...asked, members: 0 }, signal);
  const estimate = sampled ? `, with sizes estimated from ${number(sampled)}` : "";
  say(`${count(clusters.length, "cluster")} in ${count(documents, "document")}${estimate}`);

  const items = clusters.map(({ number: cluster, size, words, typical }) => {
    const dot = element("i", {});
    dot.style.background = colourOf(cluster);
    const summary = [
      element("span", {}, (sampled ? "about " : "") + count(size, "document")),
      dot, element("b", {}, words.join(", ")), element("p", { dir: "auto" }, typical[0].slice(0, 200)),
    ];
    return element("li", {}, lazyDetails(summary, () => pagedList(async (offset) => {
      const { members, total } = await get(`clusters/${cluster}`, { ...asked, offset });
      return [members.map((member) => card(member, { usefulKeys })), offset + members.length < total];
    })));
  });
  const map = lazyDetails(["Map"], async () => mapOf((await get("clusters/map", asked)).points, clusters, items));
  return element("div", {}, Object.assign(map, { id: "map" }), element("ol", {}, ...items));
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function mapOf(points, clusters, items) {
  for (const [axis, room] of [["x", 660], ["y", 460]]) {
    const values = points.map((point) => point[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    for (const point of points) point[axis] = 20 + (room * (point[axis] - least)) / (most - least || 1);
  }
  const open = (cluster) => () => {
    const summary = items[cluster].querySelector("summary");
    summary.parentNode.open = true;
    summary.focus();
  };
  const dots = points.map(({ x, y, cluster, text }) => Object.assign(
    shape("circle", { cx: x, cy: y, r: 3, fill: colourOf(cluster) }, shape("title", {}, text)),
    { onclick: open(cluster) }));
  const taken = [];
  const labels = clusters.slice(0, 30).flatMap(({ number: cluster, words }) => {
    const own = points.filter((point) => point.cluster === cluster);
    if (!own.length) return [];
    // At the densest place: the mean can lie between a cluster's islands.
    const crowd = (a) => own.filter((b) => Math.hypot(a.x - b.x, a.y - b.y) < 30).length;
    let { x, y } = own.slice(0, 100).reduce((a, b) => (crowd(b) > crowd(a) ? b : a));
    x = Math.min(Math.max(x, 60), 640);
    while (taken.some(([a, b]) => Math.abs(a - x) < 90 && Math.abs(b - y) < 18)) y += 6;
    taken.push([x, y]);
    return Object.assign(shape("text", { x, y }, words[0] ?? ""), { onclick: open(cluster) });
  });
  const about = "Each dot is a document. Close dots are alike, and a colour is a cluster.";
  return shape("svg", { viewBox: "0 0 700 500", role: "img", "aria-label": about }, ...dots, ...labels);
}
