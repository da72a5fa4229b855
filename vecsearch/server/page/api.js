export class Locked extends Error {}

// JavaScript would round a long whole number, such as a tweet's id, so it is read as text.
const STRING_OR_NUMBER = /"(?:[^"\\]+|\\.)*"|-?\d[\d.eE+-]*/g;
const parse = (json) => JSON.parse(
  json.replace(STRING_OR_NUMBER, (found) => (/^-?\d{16,}$/.test(found) ? `"${found}"` : found)));

export async function get(path, parameters = {}, signal = undefined) {
  const query = new URLSearchParams(Object.entries(parameters).flatMap(([key, values]) =>
    [values].flat().filter((value) => value !== null).map((value) => [key, value])));
  const token = sessionStorage.getItem("token");
  const headers = token && /^[!-~]+$/.test(token) ? { Authorization: `Bearer ${token}` } : {};
  let response, body;
  try {
    response = await fetch(`${path}?${query}`, { signal, headers });
    body = parse(await response.text());
  } catch {
    throw new Error("The server isn't answering. Is it still running?");
  }
  if (response.status === 401) {
    sessionStorage.removeItem("token");
    if (token && !headers.Authorization) throw new Locked("A token has no spaces, accents or curly quotes.");
    throw new Locked(token ? "That token is wrong." : "");
  }
  if (!response.ok) throw new Error(body.detail);
  return body;
}
