// The address holds the whole state, so every view can be shared and the back button works.
export const state = () => new URLSearchParams(location.search);

// The address with some parameters changed. A list repeats one, and null removes it.
export function changed(changes) {
  const next = state();
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of [values].flat()) if (value) next.append(key, value);
  }
  return `?${next}`;
}

// Those that were clicked, and those that were typed.
export function filters() {
  const typed = state().get("filter")?.trim() ?? "";
  const parts = typed.startsWith("{") ? [typed] : typed.split(";");
  return [...state().getAll("where"), ...parts.filter((part) => part.trim())];
}

export function withFilter(key, value) {
  const isPlain = /^[\p{L}\p{N}_.]+$/u.test(key) && /^[\p{L}\p{N}]([^\n]*\S)?$/u.test(value);
  const filter = isPlain ? `${key}=${value}` : JSON.stringify({ [key]: value });
  return changed({ where: [...new Set([...state().getAll("where"), filter])] });
}
