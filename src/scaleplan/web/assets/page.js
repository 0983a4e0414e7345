// The explorer: it keeps the page in step with the user's choices. Every figure comes from the library.

import { buildCorrections, buildQuestion, readCorrections, readQuestion, showQuestion } from "./forms.js";
import { $, clearCharts, confirmOn, draw, isDark, make, written } from "./parts.js";
import { pin, showScenarios } from "./scenarios.js";
import { ask, channel, request } from "./server.js";
import { freshSelection, fromLink, toLink } from "./state.js";

const start = await request("start");
let state = fromLink(location.hash, start);
let plan = null; // the answer to the present question, once it has come
let candidate = null; // the selection whose reading is shown, which may not be fit to plan from yet
let settling;

function complain(error) {
  Object.assign($("problem"), { hidden: !error, textContent: error?.message ?? "" });
}

function outdate(error, ...ids) {
  if (error) complain(error);
  for (const id of ids) $(id).classList.toggle("outdated", Boolean(error));
}

const updateGlance = channel("slide", $("explorer"), showGlance, (error) => outdate(error, "explorer"));
const updatePlan = channel("plan", $("plan"), showPlan, (error) => outdate(error, "plan", "evidence"));
const updateEvidence = channel("evidence", $("panel"), showEvidence, (error) => outdate(error, "evidence"));
const updateReading = channel("reading", $("reading"), showReading, complain);

function refresh() {
  plan = null;
  remember();
  updatePlan(state.selection, state.question);
  slide();
}

function remember() {
  // Browsers refuse many changes of the address in a row.
  clearTimeout(remember.timer);
  remember.timer = setTimeout(() => history.replaceState(null, "", toLink(state)), 120);
}

function slide() {
  updateGlance(state.selection, state.question, state.size);
}

async function showGlance({ tiles, chart, values, range }, current) {
  outdate(null, "explorer");
  $("glance").innerHTML = tiles;
  if (current) {
    const [min, max] = range.map(Math.log10);
    if (!$("size-slider").matches(":active")) Object.assign($("size-slider"), { min: min.toFixed(2), max: max.toFixed(2) });
    [$("size-least").textContent, $("size-most").textContent] = [written(min), written(max)];
    for (const [id, value] of Object.entries(values)) {
      const slider = $(`${id}-slider`);
      if (slider !== document.activeElement) slider.value = value ? Math.log10(value) : slider.max;
      slider.ariaValueText = $(id).value || "no limit";
    }
  }
  await draw($("curve"), chart);
}

function showPlan(answer, current) {
  complain(null);
  outdate(null, "plan", "evidence");
  [$("title").textContent, $("asked").textContent, $("command").textContent] = [answer.title, answer.question, answer.command];
  [$("summary").innerHTML, $("details").innerHTML] = [answer.summary, answer.details];
  if (!current) return;
  plan = answer;
  clearTimeout(settling);
  $("panel").ariaBusy = "true";
  settling = setTimeout(openTab, 250);
}

function openTab() {
  for (const tab of $("tabs").children) {
    tab.ariaSelected = String(tab.dataset.tab === state.tab);
    tab.tabIndex = tab.dataset.tab === state.tab ? 0 : -1;
  }
  updateEvidence(state.selection, state.question, state.tab);
}

async function showEvidence({ charts, verdict, html }) {
  $("panel").style.minHeight = `${$("panel").offsetHeight}px`; // or the page jumps while the charts are drawn
  clearCharts($("charts"));
  const figures = charts.map(() => $("charts").appendChild(make("figure")));
  [$("verdict").innerHTML, $("checks").innerHTML] = [verdict, html];
  await Promise.all(charts.map((chart, place) => draw(figures[place], chart, showRun)));
  $("panel").style.minHeight = "";
}

/** A selection replaces the one on the page only once it has been fitted, so a bad file costs nothing. */
function propose(selection) {
  candidate = selection;
  complain(null);
  $("reading").hidden = false;
  $("reading-title").textContent = `Reading ${start.sources[selection.source] ?? "the file"}`;
  updateReading(selection);
}

function showReading(reading) {
  $("reading").hidden = !reading.headers.length && !reading.problem;
  $("reading-title").textContent = reading.title ?? `${start.sources[candidate.source] ?? "This link"} needs your help`;
  Object.assign($("reading-problem"), { hidden: !reading.problem, textContent: reading.problem ?? "" });
  $("audit").innerHTML = reading.html ?? "";
  buildCorrections(candidate, reading, start);
  const putBack = (row) => () => propose({ ...candidate, leave_out: candidate.leave_out.filter((other) => other !== row) });
  $("left-out").replaceChildren(...candidate.leave_out.map((row) => make("button", { onclick: putBack(row) }, `Put row ${row} back`)));
  if (reading.problem) {
    $("reading").open = true;
  } else {
    // The opening reserve of data is only an example, and must not be assumed for someone's own runs.
    if (reading.headers.length && state.example) {
      delete state.question.unique_tokens;
      showQuestion(state.question);
    }
    state.selection = candidate;
    refresh();
  }
  $("source").value = state.selection.source;
}

async function showRun(row) {
  try {
    $("run-cells").innerHTML = (await ask("run", state.selection, {}, row)).html;
  } catch (error) {
    return complain(error);
  }
  $("run-title").textContent = `Row ${row}`;
  $("leave-out").onclick = () => propose({ ...state.selection, leave_out: [...state.selection.leave_out, Number(row)] });
  $("run").showModal();
}

async function upload(file) {
  try {
    if (file.size > start.most_bytes) throw new Error(`${file.name} is over the page's limit of ${start.most_bytes / 1e6} MB. Give it to \`scaleplan serve\` instead.`);
    const { source, name } = await request(`upload?${new URLSearchParams({ name: file.name })}`, file);
    if (!start.sources[source]) $("source").prepend(new Option(name, source));
    start.sources[source] = name;
    $("reading").open = true;
    // A link that waits for this very file keeps its corrections.
    propose(candidate?.source === source ? candidate : freshSelection(source));
  } catch (error) {
    complain(error);
  }
}

async function download() {
  $("report").disabled = true;
  try {
    const { html } = await ask("report", state.selection, state.question);
    const address = URL.createObjectURL(new Blob([html], { type: "text/html" }));
    make("a", { href: address, download: "report.html" }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  } catch (error) {
    complain(error);
  }
  $("report").disabled = false;
}

function restore() {
  state = fromLink(location.hash, start);
  showQuestion(state.question);
  $("size").value = state.size;
  for (const id of ["plan", "explorer", "evidence"]) $(id).classList.add("outdated");
  propose(state.selection);
}

function asked() {
  const question = readQuestion();
  state.example &&= question.unique_tokens === state.question.unique_tokens;
  state.question = question;
  refresh();
}

function sized() {
  state.size = $("size").value;
  if (plan) complain(null);
  remember();
  slide();
}

function listen() {
  for (const id of ["compute", "unique_tokens", "size"]) {
    $(`${id}-slider`).oninput = ({ target }) => {
      const unlimited = id === "unique_tokens" && target.value === target.max;
      $(id).value = unlimited ? "" : written(target.valueAsNumber, id === "size" ? 3 : 2);
      (id === "size" ? sized : asked)();
    };
  }
  $("size").onchange = sized;
  $("question").onchange = ({ target }) => target.name && asked();
  $("corrections").onchange = ({ target }) => (target.name === "row" ? showRun(target.value.trim()) : propose(readCorrections(candidate)));
  for (const id of ["question", "corrections"]) $(id).onsubmit = (event) => event.preventDefault();
  $("source").onchange = ({ target }) => propose(freshSelection(target.value));

  $("open").onclick = () => $("file").click();
  $("file").onchange = ({ target }) => target.files[0] && upload(target.files[0]).then(() => (target.value = ""));
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", kind === "dragover");
      if (kind === "drop" && event.dataTransfer.files[0]) upload(event.dataTransfer.files[0]);
    });
  }

  const tabs = [...$("tabs").children];
  for (const [place, tab] of tabs.entries()) {
    tab.onclick = () => {
      state.tab = tab.dataset.tab;
      remember();
      openTab();
    };
    tab.onkeydown = ({ key }) => {
      const next = { ArrowLeft: tabs.at(place - 1), ArrowRight: tabs[(place + 1) % tabs.length] }[key];
      next?.focus();
      next?.click();
    };
  }

  const copy = (button, text) => navigator.clipboard.writeText(text).then(() => confirmOn(button, "Copied"), complain);
  $("copy").onclick = () => copy($("copy"), $("command").textContent);
  $("share").onclick = () => copy($("share"), location.origin + location.pathname + toLink(state));
  $("pin").onclick = () => plan && pin(toLink(state), start.sources[state.selection.source], state.question, plan);
  $("report").onclick = download;
  $("theme").onclick = () => (document.documentElement.style.colorScheme = isDark() ? "light" : "dark");
  window.onhashchange = restore;

  let width = innerWidth;
  window.onresize = () => {
    if (innerWidth === width) return;
    width = innerWidth;
    refresh();
  };
}

buildQuestion(start);
$("source").append(...Object.entries(start.sources).map(([key, name]) => new Option(name, key)));
listen();
showScenarios();
restore();
