// Plans pinned side by side. They last as long as the browser's tab.

import { $, make } from "./parts.js";

const pinned = JSON.parse(sessionStorage.getItem("scenarios") ?? "[]");

export function pin(link, source, question, plan) {
  const asked = Object.entries(question).map(([name, value]) => `${name.replaceAll("_", " ")} ${value}`);
  const rows = [["From", source], ["Question", asked.join(", ")], ...plan.rows, ...plan.essentials.filter(([name]) => ["Bound by", "Reach"].includes(name))];
  if (!pinned.some((scenario) => scenario.command === plan.command)) pinned.push({ link, command: plan.command, rows });
  showScenarios();
}

export function showScenarios() {
  sessionStorage.setItem("scenarios", JSON.stringify(pinned));
  $("scenarios").hidden = !pinned.length;
  const last = (name) => ["Bound by", "Reach"].indexOf(name);
  const names = [...new Set(pinned.flatMap(({ rows }) => rows.map(([name]) => name)))].sort((a, b) => last(a) - last(b));
  const row = (name, cell) => make("tr", {}, make("th", { scope: "row" }, name), ...pinned.map((scenario, place) => make("td", {}, ...cell(scenario, place))));
  const figure = (name) => ({ rows }) => {
    const [, value = "", interval = ""] = rows.find(([known]) => known === name) ?? [];
    return [value, make("small", {}, interval)];
  };
  const actions = ({ link }, place) => [
    make("button", { className: "plain", onclick: () => (location.hash = link) }, "Open"),
    make("button", { className: "plain", onclick: () => pinned.splice(place, 1) && showScenarios() }, "Remove"),
  ];
  $("pinned").replaceChildren(...names.map((name) => row(name, figure(name))), row("", actions));
}
