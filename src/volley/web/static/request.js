// Calls the server. A refusal becomes an Error with the server's own message.

async function call(path, options) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const get = (path) => call(path);

/** `ask(name, arguments, signal)` calls one of the handlers of a run's views. */
export const asker =
  (index) =>
  (name, values = {}, signal = null) =>
    call(`/runs/${index}/ask/${name}`, { method: "POST", body: JSON.stringify(values), signal });
