// Calls the server, with the token and a time limit. A refusal becomes an Error with its message.

const READ_SECONDS = 20;
// The server limits each handler itself, so this need only outlast a full queue of searches.
const WORK_SECONDS = 300;
const TOKEN_KEY = "volley-token";

let pending = new AbortController();

/** Returns the token of the printed link. It is kept for this origin, so a bookmark works too. */
function findToken() {
  const inLink = location.search.match(/[?&]token=([\w-]+)/)?.[1];
  try {
    if (inLink) localStorage.setItem(TOKEN_KEY, inLink);
    return localStorage.getItem(TOKEN_KEY);
  } catch {
    return inLink; // The browser allows this page no storage.
  }
}

let token = findToken();
addEventListener("storage", ({ key, newValue }) => {
  if (key === TOKEN_KEY) token = newValue; // Another tab has opened a restarted server's link.
});

/** Resolves to what `read` makes of the response. Besides fetch's options, it takes `seconds`. */
async function send(path, { seconds, signal, ...options }, read) {
  const limit = AbortSignal.timeout(
    1000 * (seconds ?? (options.method ? WORK_SECONDS : READ_SECONDS)),
  );
  let refusal;
  try {
    const response = await fetch(path, {
      ...options,
      headers: { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) },
      signal: AbortSignal.any([limit, pending.signal, signal].filter(Boolean)),
    });
    if (response.ok) return await read(response);
    refusal = await response.text();
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer.");
  }
  throw Object.assign(new Error(refusal), { refused: true });
}

export const request = (path, options = {}) => send(path, options, (response) => response.json());

/** Asks the server to make a file, and saves it under the name that the server gives. */
export async function download(path) {
  const [disposition, content] = await send(path, { method: "POST" }, async (response) => [
    response.headers.get("Content-Disposition"),
    await response.blob(),
  ]);
  const link = document.createElement("a");
  link.download = decodeURIComponent(disposition.split("''").at(-1));
  link.href = URL.createObjectURL(content);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 1000 * WORK_SECONDS);
}

/** Fails every request that still waits, once the server is known to be gone. */
export function abandonRequests() {
  pending.abort();
  pending = new AbortController();
}

/** Returns a view's `ask(name, arguments, signal)`, which calls a handler of run `index`. */
export const makeAsk =
  (index) =>
  (name, values = {}, signal = null) =>
    request(`/runs/${index}/ask/${name}`, { method: "POST", body: JSON.stringify(values), signal });
