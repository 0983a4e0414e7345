// The question's folded options, and the corrections to how a table is read.

import { $, choice, make } from "./parts.js";
import { SETTINGS, parsePairs, writePair } from "./state.js";

// The library lists its options in this order. Each of these opens a fold.
const FOLDS = {
  target_loss: "Target and tasks",
  total_compute: "Budget, money and time",
  max_tokens: "Data limits",
  params: "Model size and latency",
  experts: "Experts",
  vocab: "Architecture",
  context: "Training hardware",
  inference_tokens: "Serving",
};
const COLUMNS = ["loss", "params", "tokens", "flops", "run"];
const NONE = "(no such column)";
const spaced = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export function buildQuestion({ options, choices }) {
  let fold;
  for (const [name, { help, usual }] of Object.entries(options)) {
    if (FOLDS[name]) fold = $("folds").appendChild(make("details", {}, make("summary", {}, FOLDS[name], make("span"))));
    if (!$(name)) fold.append(field(`ask-${name}`, name, help, usual, choices[name]));
  }
}

export function field(id, name, help, usual = "", values = null) {
  const input = values ? choice({ id, name }, usual || "same", values) : make("input", { id, name, placeholder: usual });
  return make("div", { className: "field" }, make("label", { htmlFor: id }, spaced(name)), input, make("small", {}, values ? "" : spaced(help)));
}

export function showQuestion(question) {
  for (const input of $("question").elements) if (input.name) input.value = question[input.name] ?? "";
  for (const fold of $("folds").children) fold.open ||= statedIn(fold) > 0;
  countStated();
}

export function readQuestion() {
  countStated();
  return Object.fromEntries([...new FormData($("question"))].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));
}

const statedIn = (fold) => [...fold.querySelectorAll("[name]")].filter((input) => input.value).length;

function countStated() {
  for (const fold of $("folds").children) fold.querySelector("span").textContent = statedIn(fold) ? `${statedIn(fold)} set` : "";
}

export function buildCorrections(selection, { headers, origins, where = {} }, { choices }) {
  const focused = $("corrections").contains(document.activeElement) && document.activeElement.name;
  const named = Object.fromEntries(selection.column);
  const pairs = (name, placeholder) => make("input", { name, placeholder, value: selection[name].map(writePair).join(", ") });
  const setting = (name, unset, values) => choice({ name, value: selection[name] ?? "" }, unset, values);
  const started = Object.entries(where).flatMap(([name, values]) => values.map((value) => writePair([name, value]))).join(", ");
  const fields = [
    ...COLUMNS.map((name) => [spaced(name), choice({ name, value: named[name] === "" ? NONE : (named[name] ?? "") }, origins[name] && !named[name] ? `${origins[name]} (found)` : "automatic", [...headers, NONE])]),
    ["Keep rows where", pairs("where", started || "column=value")],
    ["Pool runs across", setting("mix", "no column", headers)],
    ["Assume", pairs("assume", "context=2048")],
    ["Rows", setting("all_rows", "as audited", ["all are finished runs"])],
    ["Decimal mark", setting("decimal", "as found", [".", ","])],
    ["Sheet", make("input", { name: "sheet", placeholder: "of a workbook", value: selection.sheet ?? "" })],
    ["Size counts", setting("param_count", "not stated", choices.param_count)],
    ["Law", setting("law", "default", choices.law)],
    ["Method", setting("method", "default", choices.method)],
    ["See a run by its row", make("input", { name: "row", inputMode: "numeric", placeholder: "or click it in a chart" })],
  ];
  $("corrections").replaceChildren(...fields.map(([label, input]) => make("label", {}, label, input)));
  if (selection.all_rows) $("corrections").elements.all_rows.selectedIndex = 1;
  if (focused) $("corrections").elements[focused].focus();
}

export function readCorrections({ source, leave_out }) {
  const form = Object.fromEntries(new FormData($("corrections")));
  const settings = SETTINGS.filter((name) => form[name]).map((name) => [name, name === "all_rows" || form[name]]);
  const column = COLUMNS.filter((name) => form[name]).map((name) => [name, form[name] === NONE ? "" : form[name]]);
  return { source, leave_out, column, where: parsePairs(form.where), assume: parsePairs(form.assume), ...Object.fromEntries(settings) };
}
