// Everything that the user has chosen. It lives in the link, so a link restores the page.

const LISTS = ["column", "where", "assume", "leave_out"];
export const SETTINGS = ["law", "method", "param_count", "all_rows", "mix", "decimal", "sheet"];

export function freshSelection(source) {
  return { source, column: [], where: [], assume: [], leave_out: [] };
}

/** `text` is like "dataset=c4, params<=1B". The sign stays with the value unless it is "=". */
export function parsePairs(text) {
  const items = text.split(/[,;](?=[^,;=<>]*[=<>])/).filter((item) => item.trim());
  return items.map(parsePair);
}

function parsePair(item) {
  const [, name, sign, value] = item.match(/^(.*?)(?:==?|(!=|[<>]=?)|$)(.*)$/s);
  return [name.trim(), (sign ?? "") + value.trim()];
}

export function writePair([name, value]) {
  return name + (/^(!=|[<>])/.test(value) ? "" : "=") + value;
}

export function toLink({ selection, question, size, tab, tool, toolOptions, outcomes }) {
  const link = new URLSearchParams({ source: selection.source, ...question, size, tab });
  for (const name of LISTS) {
    for (const item of selection[name]) link.append(name, name === "leave_out" ? item : writePair(item));
  }
  for (const name of SETTINGS) if (selection[name]) link.set(name, selection[name]);
  if (tool) link.set("tool", tool);
  if (!outcomes.startsWith("example:")) link.set("outcomes", outcomes);
  for (const [key, given] of Object.entries(toolOptions)) {
    for (const [name, value] of Object.entries(given)) link.set(`${key}.${name}`, value);
  }
  return `#${link}`;
}

export function fromLink(hash, start) {
  const link = new URLSearchParams(hash.slice(1));
  const selection = freshSelection(link.get("source") ?? start.source);
  for (const name of LISTS) selection[name] = link.getAll(name).map(name === "leave_out" ? Number : parsePair);
  for (const name of SETTINGS) if (link.has(name)) selection[name] = name === "all_rows" || link.get(name);
  const asked = [...link].filter(([name]) => Object.hasOwn(start.options, name));
  const tool = Object.hasOwn(start.tools, link.get("tool")) ? link.get("tool") : "";
  const given = (key) => [...link].filter(([name]) => name.startsWith(`${key}.`)).map(([name, value]) => [name.slice(key.length + 1), value]);
  return {
    tool,
    toolOptions: Object.fromEntries(Object.keys(start.tools).map((key) => [key, Object.fromEntries(given(key))])),
    outcomes: link.get("outcomes") ?? "example:simulated",
    selection,
    question: asked.length ? Object.fromEntries(asked) : { compute: "1e22", unique_tokens: "300B" },
    example: !asked.length,
    size: link.get("size") ?? "7B",
    tab: link.get("tab") ?? "forecast",
  };
}
