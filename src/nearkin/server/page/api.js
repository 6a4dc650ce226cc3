// Requests to the service, and asking for its key.

const dialog = document.getElementById("key-dialog");
const field = document.getElementById("key");
let asking = null;

export const hasKey = () => sessionStorage.getItem("nearkin-key") !== null;

/** Resolves once a key has been entered. Requests that wait together share one dialog. */
export function askForKey(hint = "The key stays in this tab and is sent only to this service.") {
  asking ??= new Promise((resolve) => {
    document.getElementById("key-hint").textContent = hint;
    field.value = "";
    dialog.querySelector("form").onsubmit = () =>
      sessionStorage.setItem("nearkin-key", field.value.trim());
    dialog.onclose = () => {
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

export async function request(method, path, query = {}, body = undefined) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const headers = { "Content-Type": "application/json" };
  if (hasKey()) headers["X-API-Key"] = sessionStorage.getItem("nearkin-key");
  const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
    method,
    headers,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  if (response.status === 401) {
    await askForKey(hasKey() ? "That key was not accepted." : undefined);
    return request(method, path, query, body);
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  document.getElementById("problem").hidden = true;
  return answer;
}

export const get = (path, query) => request("GET", path, query);

/** Ask about a known user, `{user}`, or about a visitor, `{history}`. */
export const askAbout = (path, who, options) =>
  who.history ? request("POST", path, {}, { ...who, ...options }) : get(path, { ...who, ...options });
