// Requests to the library.

export async function request(path, body) {
  let response;
  try {
    response = await fetch(`/api/${path}`, body === undefined ? {} : { method: "POST", body });
  } catch {
    throw new Error("The server does not answer. Start it again with `scaleplan serve`.");
  }
  const answer = await response.json().catch(() => ({ error: `The server failed (${response.status}). Its terminal says why.` }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export function ask(name, selection, question = {}, about = "", options = {}) {
  return request(name, JSON.stringify({ selection, question: Object.entries(question), about: String(about), options: Object.entries(options) }));
}

/**
 * Keeps one part of the page up to date. Only the newest request is ever shown, so a slow answer cannot overwrite a
 * later one. While a slider moves, requests for the same runs wait their turn, and all but the last are dropped.
 */
export function channel(name, element, show, fail) {
  let newest = 0;
  let shown = 0;
  let waiting = null;
  const running = new Set();

  async function send(ticket, selection, ...rest) {
    const lane = JSON.stringify(selection);
    if (running.has(lane)) {
      waiting = [ticket, selection, ...rest];
      return;
    }
    running.add(lane);
    try {
      const answer = await ask(name, selection, ...rest);
      // An answer that a moving slider has overtaken is still better than the older one on the page.
      const onTheWay = waiting && JSON.stringify(waiting[1]) === lane;
      if (ticket > shown && (ticket === newest || onTheWay)) {
        shown = ticket;
        await show(answer, ticket === newest);
      }
    } catch (error) {
      if (ticket === newest) fail(error);
    }
    running.delete(lane);
    if (ticket === newest) element.ariaBusy = "false";
    const next = waiting;
    waiting = null;
    if (next?.[0] === newest) send(...next);
  }

  return (selection, ...rest) => {
    element.ariaBusy = "true";
    send(++newest, ...structuredClone([selection, ...rest]));
  };
}
