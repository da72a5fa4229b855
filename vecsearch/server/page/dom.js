// Strings become text nodes, so nothing from a document is ever read as HTML.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const $ = (id) => document.getElementById(id);
export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// A <details> that makes its content when it is first opened.
export function lazyDetails(summary, makeContent) {
  const details = element("details", {}, element("summary", {}, ...summary));
  details.addEventListener("toggle", async () => {
    const content = details.appendChild(element("div", {}, "Loading…"));
    content.replaceChildren(await makeContent().catch((error) => error.message));
  }, { once: true });
  return details;
}

// A list with a button for its next page. `load(offset)` gives the items, and whether there are more.
export async function pagedList(load) {
  const list = element("ol", {});
  const button = element("button", { className: "more", type: "button" }, "Show more");
  async function extend() {
    const [items, hasMore] = await load(list.children.length);
    list.append(...items);
    Object.assign(button, { hidden: !hasMore, textContent: "Show more" });
    return items[0];
  }
  button.onclick = async () => {
    button.disabled = true;
    const first = await extend().catch((error) => void (button.textContent = `${error.message} Try again`));
    button.disabled = false;
    first?.querySelector("a").focus({ preventScroll: true });
  };
  await extend();
  return element("div", {}, list, button);
}
