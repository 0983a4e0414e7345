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

export function clearCharts(container) {
  for (const plot of container.querySelectorAll(".plot")) drawings.get(plot)?.finalize();
  container.replaceChildren();
}

/** Says for a moment that a button has done its job. */
export function confirmOn(button, text) {
  button.dataset.label ??= button.textContent;
  button.textContent = text;
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}
