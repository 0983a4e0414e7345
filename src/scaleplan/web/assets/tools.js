// The further questions: comparing groups, tasks, learning rates, the next runs and sampling.

import { field } from "./forms.js";
import { remember } from "./history.js";
import { $, copyOn, drawAll, make, save, selectTab, tabsOf } from "./parts.js";
import { channel } from "./server.js";
import { freshSelection } from "./state.js";

/** `page` gives the present state and selection. */
export function setUpTools({ tools }, page) {
  const update = channel("tool", $("tool-panel"), show, fail);
  let formOf = null;

  function open() {
    const { tool, toolOptions, outcomes, question } = page.state();
    selectTab($("tool-tabs"), tool);
    $("tool-body").hidden = !tool;
    if (!tool) return;
    const given = toolOptions[tool];
    if (formOf !== tool) {
      formOf = tool;
      $("tool-about").textContent = tools[tool].about;
      $("tool-form").replaceChildren(...Object.entries(tools[tool].options).map(([name, help]) => field(`tool-${name}`, name, help)));
      $("tool-options").open = Object.keys(given).length > 0;
      $("tool-answer").hidden = $("tool-problem").hidden = true;
    }
    for (const input of $("tool-form").elements) if (input !== document.activeElement) input.value = given[input.name] ?? "";
    if (tool === "sampling") update(freshSelection(outcomes), {}, tool, given);
    else update(page.selection(), question, tool, given);
  }

  async function show({ title, html, charts, command, file, groups }) {
    $("tool-problem").hidden = true;
    $("tool-answer").hidden = false;
    [$("tool-title").textContent, $("tool-command").textContent, $("tool-html").innerHTML] = [title, command, html];
    const download = file ? [make("button", { onclick: () => save(file.name, file.text, "text/csv") }, `Download ${file.name}`)] : [];
    $("tool-actions").replaceChildren(...download, ...page.groupButtons(groups));
    await drawAll($("tool-charts"), charts);
  }

  function fail(error) {
    Object.assign($("tool-problem"), { hidden: false, textContent: error.message });
    $("tool-answer").hidden = true;
    $("tool-options").open = true;
  }

  function choose(tool) {
    page.state().tool = tool;
    remember(page.state());
    open();
  }

  $("tool-tabs").append(...Object.entries(tools).map(([name, { title }]) => tab(name, title)));
  tabsOf($("tool-tabs"), choose);
  copyOn($("tool-copy"), () => $("tool-command").textContent, fail);
  $("tool-form").onsubmit = (event) => event.preventDefault();
  $("tool-form").onchange = ({ target }) => {
    const { tool, toolOptions } = page.state();
    if (target.value.trim()) toolOptions[tool][target.name] = target.value.trim();
    else delete toolOptions[tool][target.name];
    choose(tool);
  };

  return {
    open,
    reveal(tool) {
      choose(tool);
      $("tools").scrollIntoView({ block: "start" });
    },
  };
}

function tab(name, title) {
  const button = make("button", { role: "tab" }, title);
  button.dataset.tab = name;
  button.setAttribute("aria-controls", "tool-panel");
  return button;
}
