// The explorer: it keeps the page in step with the user's choices. Every figure comes from the library.

import { buildCorrections, buildQuestion, readCorrections, readQuestion, showQuestion } from "./forms.js";
import { amend, recall, remember } from "./history.js";
import { $, copyOn, draw, drawAll, isDark, make, save, selectTab, tabsOf, written } from "./parts.js";
import { pin, showScenarios } from "./scenarios.js";
import { ask, channel, request } from "./server.js";
import { freshSelection, toLink } from "./state.js";
import { setUpTools } from "./tools.js";

const start = await request("start");
let state;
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
const updatePlan = channel("plan", $("plan"), showPlan, (error) => {
  outdate(error, "plan", "evidence");
  tools.open();
});
const updateEvidence = channel("evidence", $("panel"), showEvidence, (error) => outdate(error, "evidence"));
const updateReading = channel("reading", $("reading"), showReading, complain);
const tools = setUpTools(start, { state: () => state, selection: () => candidate, groupButtons });

function refresh() {
  plan = null;
  updatePlan(state.selection, state.question);
  slide();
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
  settling = setTimeout(() => {
    tools.open();
    openTab();
  }, 250);
}

function openTab() {
  selectTab($("tabs"), state.tab);
  updateEvidence(state.selection, state.question, state.tab);
}

async function showEvidence({ charts, verdict, html }) {
  [$("verdict").innerHTML, $("checks").innerHTML] = [verdict, html];
  await drawAll($("charts"), charts, showRun);
}

/** A button for each group of a table that has several, which narrows the plan to it. */
function groupButtons(groups) {
  const narrow = (value) => () => {
    const where = [...candidate.where.filter(([name]) => name !== groups.column), [groups.column, value]];
    propose({ ...candidate, where, leave_out: [] });
    scrollTo(0, 0);
  };
  return (groups?.values ?? []).map((value) => make("button", { onclick: narrow(value) }, `Plan for ${value}`));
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
  const compare = make("button", { className: "primary", onclick: () => tools.reveal("compare") }, "Compare them");
  $("groups").replaceChildren(...(reading.groups ? [compare, ...groupButtons(reading.groups)] : []));
  if (reading.problem) {
    $("reading").open = true;
    if (!$("command").textContent) $("title").textContent = "No plan until the table can be fitted";
    tools.open();
  } else {
    // The opening reserve of data is only an example, and must not be assumed for someone's own runs.
    if (reading.headers.length && state.example) {
      delete state.question.unique_tokens;
      showQuestion(state.question);
    }
    // To read the runs of a restored entry is no new step, or Back could never get past it.
    const record = state.selection === candidate ? amend : remember;
    state.selection = candidate;
    record(state);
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
    const { source, name, outcomes, question } = await request(`upload?${new URLSearchParams({ name: file.name })}`, file);
    if (outcomes) {
      state.outcomes = source;
      return tools.reveal("sampling");
    }
    if (!start.sources[source]) $("source").prepend(new Option(name, source));
    start.sources[source] = name;
    if (question) showQuestion(Object.assign(state, { question, example: false }).question);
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
    const outcomes = state.outcomes.startsWith("example:") ? "" : state.outcomes;
    const { html } = await ask("report", state.selection, state.question, outcomes, outcomes ? state.toolOptions.sampling : {});
    save("report.html", html, "text/html");
  } catch (error) {
    complain(error);
  }
  $("report").disabled = false;
}

function restore() {
  state = recall(start);
  showQuestion(state.question);
  $("size").value = state.size;
  document.activeElement.blur(); // a control that has the focus is never moved
  for (const id of ["plan", "explorer", "evidence"]) $(id).classList.add("outdated");
  propose(state.selection);
}

function asked(slider) {
  const question = readQuestion();
  state.example &&= question.unique_tokens === state.question.unique_tokens;
  state.question = question;
  remember(state, slider);
  refresh();
}

function sized(slider) {
  state.size = $("size").value;
  if (plan) complain(null);
  remember(state, slider);
  slide();
}

function listen() {
  for (const id of ["compute", "unique_tokens", "size"]) {
    $(`${id}-slider`).oninput = ({ target }) => {
      const unlimited = id === "unique_tokens" && target.value === target.max;
      $(id).value = unlimited ? "" : written(target.valueAsNumber, id === "size" ? 3 : 2);
      (id === "size" ? sized : asked)(target);
    };
  }
  $("size").onchange = () => sized();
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

  tabsOf($("tabs"), (tab) => {
    state.tab = tab;
    remember(state);
    openTab();
  });

  copyOn($("copy"), () => $("command").textContent, complain);
  copyOn($("share"), () => location.origin + location.pathname + toLink(state), complain);
  $("pin").onclick = () => plan && pin(toLink(state), start.sources[state.selection.source], state.question, plan);
  $("report").onclick = download;
  $("theme").onclick = () => (document.documentElement.style.colorScheme = isDark() ? "light" : "dark");
  window.onpopstate = restore;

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
