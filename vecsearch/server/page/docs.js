// Shows openapi.json.
import { $, element } from "./dom.js";

const api = await (await fetch("openapi.json")).json();
const resolved = (schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").pop()] : schema);
const needsToken = (operation) => (operation.security ?? api.security).every((way) => "token" in way)
  && operation.security?.length !== 0;

// With an indent, an object is spread over lines, and its optional keys get a "?".
function typeOf(reference, indent) {
  const { properties, required = [], anyOf, items, prefixItems, enum: values, type } = resolved(reference);
  if (anyOf) return anyOf.filter((s) => s.type !== "null").map((s) => typeOf(s, indent)).join(" or ");
  if (items || prefixItems) return `[${(prefixItems ?? [items]).map((s) => typeOf(s, indent)).join(", ")}]`;
  if (!properties) return values?.join(" | ") ?? type;
  if (indent === undefined) return `{${Object.keys(properties).join(", ")}}`;
  const lines = Object.entries(properties).map(([name, schema]) =>
    `${indent}  ${name}${required.includes(name) ? "" : "?"}: ${typeOf(schema, `${indent}  `)}\n`);
  return `{\n${lines.join("")}${indent}}`;
}

function row({ name, schema, required }) {
  const hasDefault = schema.default && String(schema.default);
  const about = [required && element("b", {}, "Required. "), schema.description, hasDefault && ` Default: ${schema.default}`];
  return element("tr", {}, element("td", {}, element("code", {}, name)), element("td", {}, typeOf(schema)),
    element("td", {}, ...about));
}

const isCentral = ({ required, schema }) => Boolean(required || schema.examples);

function example(method, path, operation, fields) {
  const given = Object.fromEntries(fields.flatMap(({ name, schema }) => schema.examples?.map((v) => [name, v]) ?? []));
  const query = operation.requestBody ? "" : String(new URLSearchParams(given));
  const address = new URL(`.${path.replace("{id}", "a").replace("{number}", "0")}`, location);
  return [
    `curl ${method === "get" ? "" : `-X ${method.toUpperCase()} `}'${address}${query && `?${query}`}'`,
    needsToken(operation) && '-H "Authorization: Bearer $VECSEARCH_TOKEN"',
    operation.requestBody && `--json '${JSON.stringify(given)}'`,
  ].filter(Boolean).join(" \\\n  ");
}

$("about").textContent = `${api.info.description}. A refusal has a 4xx status, and its cause in "detail".`;
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    const body = resolved(operation.requestBody?.content["application/json"].schema ?? { properties: {} });
    const fields = [
      ...(operation.parameters ?? []),
      ...Object.entries(body.properties).map(([name, schema]) => ({ name, schema, required: body.required?.includes(name) })),
    ].sort((a, b) => isCentral(b) - isCentral(a));
    const answer = typeOf(operation.responses[200].content["application/json"].schema, "");
    $("endpoints").append(element("li", {},
      element("h2", {}, `${method.toUpperCase()} ${path}`),
      element("p", {}, operation.description),
      element("pre", { tabIndex: 0 }, example(method, path, operation, fields)),
      element("table", {}, ...fields.map(row)),
      element("details", {}, element("summary", {}, "The answer"), element("pre", {}, answer))));
  }
}
