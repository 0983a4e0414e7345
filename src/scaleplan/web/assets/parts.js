// Small pieces of the page. A user's text goes in as text; only the library's own escaped HTML goes in as HTML.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function choice(properties, unset, values) {
  const select = make("select", {}, new Option(unset, ""), ...values.map((value) => new Option(value, value)));
  return Object.assign(select, properties);
}

/** A slider's place as a quantity that the library reads back. */
export function written(power, digits = 2) {
  const [figure, exponent] = (10 ** power).toExponential(digits - 1).split("e").map(Number);
  if (exponent < 3 || exponent >= 15) return `${figure}e${exponent}`;
  return Number(`${figure}e${exponent % 3}`) + "KMBT"[Math.floor(exponent / 3) - 1];
}

export function isDark() {
  const chosen = document.documentElement.style.colorScheme;
  return chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

const drawings = new WeakMap();

export async function draw(figure, chart, onRun) {
  const plot = figure.querySelector(".plot");
  const sized = { ...chart.spec, width: figure.clientWidth, height: 310, autosize: { type: "fit", contains: "padding" } };
  const fresh = make("div", { className: "plot" });
  // `ast` interprets Vega's expressions, since the page allows no generated code.
  const options = { actions: false, renderer: "svg", ast: true, tooltip: { theme: isDark() ? "dark" : "light" } };
  const drawing = await window.vegaEmbed(fresh, sized, options);
  drawing.view.addEventListener("click", (_, item) => item?.datum?.row !== undefined && onRun?.(item.datum.row));
  drawings.get(plot)?.finalize();
  drawings.set(fresh, drawing);
  figure.replaceChildren(fresh);
  figure.insertAdjacentHTML("afterbegin", chart.above);
  figure.insertAdjacentHTML("beforeend", chart.below);
}

/** Replaces the charts in `container`. */
export async function drawAll(container, charts, onRun) {
  container.style.minHeight = `${charts.length ? container.offsetHeight : 0}px`; // or the page jumps while they are drawn
  for (const plot of container.querySelectorAll(".plot")) drawings.get(plot)?.finalize();
  const figures = charts.map(() => make("figure"));
  container.replaceChildren(...figures);
  await Promise.all(charts.map((chart, place) => draw(figures[place], chart, onRun)));
  container.style.minHeight = "";
}

/** Makes a button copy a text, and say for a moment that it has. */
export function copyOn(button, text, fail) {
  const label = button.textContent;
  const confirm = () => {
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), 1500);
  };
  button.onclick = () => navigator.clipboard.writeText(text()).then(confirm, fail);
}

export function save(name, text, type) {
  const address = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

/** Lets the buttons of a tab list be chosen by a click or by the arrow keys. */
export function tabsOf(list, choose) {
  const tabs = [...list.children];
  for (const [place, tab] of tabs.entries()) {
    tab.onclick = () => choose(tab.dataset.tab);
    tab.onkeydown = ({ key }) => {
      const next = { ArrowLeft: tabs.at(place - 1), ArrowRight: tabs[(place + 1) % tabs.length] }[key];
      next?.focus();
      next?.click();
    };
  }
}

export function selectTab(list, name) {
  for (const [place, tab] of [...list.children].entries()) {
    tab.ariaSelected = String(tab.dataset.tab === name);
    tab.tabIndex = (name ? tab.dataset.tab === name : place === 0) ? 0 : -1;
  }
}
