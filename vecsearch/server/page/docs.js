// Shows openapi.json.
import { element } from "./dom.js";

const api = await (await fetch("openapi.json")).json();
const nameOf = (schema) => schema.$ref.split("/").pop();

function typeOf(schema) {
  if (schema.$ref) {
    const { properties } = api.components.schemas[nameOf(schema)];
    return `{${Object.keys(properties).join(", ")}}`;
  }
  if (schema.anyOf) return schema.anyOf.filter((s) => s.type !== "null").map(typeOf).join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.enum?.join(" | ") ?? schema.type;
}

function row(name, schema) {
  const about = [schema.description, schema.default ? `Default: ${schema.default}` : ""];
  const cells = [element("code", {}, name), typeOf(schema), about.join(" ").replace(/Default: $/, "")];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    const body = operation.requestBody?.content["application/json"].schema;
    const rows = [
      ...(operation.parameters ?? []).map((parameter) => row(parameter.name, parameter.schema)),
      ...Object.entries(body ? api.components.schemas[nameOf(body)].properties : {}).map((e) => row(...e)),
    ];
    document.getElementById("results").append(element("li", {},
      element("h2", {}, `${method.toUpperCase()} ${path}`),
      element("p", {}, operation.description, body ? " The body is JSON." : ""),
      element("table", {}, ...rows)));
  }
}
