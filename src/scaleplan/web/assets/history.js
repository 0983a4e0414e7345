// The browser's history: one entry for each change, so that Back undoes it.

import { fromLink, toLink } from "./state.js";

const PAUSE = 120; // ms; browsers refuse many changes of the address in a row

let link = null; // of the present entry
let moving = null; // the slider that made that entry, until it is let go
let rewrite = null;

/** Adds an entry. The later steps of one movement of a `slider` only correct it. */
export function remember(state, slider = null) {
  if (toLink(state) === link) return;
  if (slider && slider === moving) return amend(state, PAUSE);
  flush();
  [link, moving] = [toLink(state), slider];
  history.pushState(state, "", link);
}

/** Corrects the present entry, at once unless told to `wait`: a late correction would cancel a press of Back. */
export function amend(state, wait = 0) {
  clearTimeout(rewrite?.timer);
  link = toLink(state);
  rewrite = { state: structuredClone(state), timer: wait && setTimeout(flush, wait) };
  if (!wait) flush();
}

/** The state of the entry that the browser has just opened. One that came from a link has only its address. */
export function recall(start) {
  const state = history.state ?? fromLink(location.hash, start);
  moving = null;
  amend(state);
  return state;
}

function flush() {
  clearTimeout(rewrite?.timer);
  if (rewrite) history.replaceState(rewrite.state, "", link);
  rewrite = null;
}

for (const kind of ["pointerdown", "focusout"]) document.addEventListener(kind, () => (moving = null));
