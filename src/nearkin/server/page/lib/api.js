// Requests to the service. Addresses are relative, so that the page works under a path prefix.

import { saved } from "./saved.js";

const PATIENCE_MS = 15_000;
const CATCH_UP_MS = 5000;
const UNREACHABLE = "The service does not answer.";

export const key = saved("sessionStorage", "key");
let written = null;

/** `answer` is the service's JSON, and `status` is 0 where there was no answer at all. */
export class Failure extends Error {
  constructor(status, answer) {
    super(answer?.error ?? `The service does not answer properly (HTTP ${status}).`);
    this.status = status;
    this.answer = answer;
    this.temporary = !(status >= 400 && status < 500);
  }
}

const keyHeader = () => (key.get() === null ? {} : { "X-API-Key": key.get() });

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null; // A proxy's own error page.
  }
}

/** A list repeats its parameter, and so does a mapping, as `name:value`. */
function queryString(query) {
  const spelled = (value) =>
    value?.constructor === Object
      ? Object.entries(value).map((pair) => pair.join(":"))
      : [value ?? []].flat();
  return new URLSearchParams(
    Object.entries(query).flatMap(([name, value]) => spelled(value).map((each) => [name, each])),
  );
}

async function request(method, path, query, body) {
  let response, answer;
  try {
    response = await fetch(`v1/${path}?${queryString(query)}`, {
      method,
      headers: { "Content-Type": "application/json", ...keyHeader() },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = parsed(await response.text());
  } catch {
    throw new Failure(0, { error: UNREACHABLE });
  }
  if (!response.ok || answer === null) throw new Failure(response.status, answer);
  if (answer.write_version) written = { version: answer.write_version, at: Date.now() };
  return answer;
}

/** For a while after a write, asks for an answer that holds it, whichever replica gives that. */
export function get(path, query = {}) {
  const fresh = written && Date.now() - written.at < CATCH_UP_MS && path !== "status";
  return request("GET", path, { ...query, min_version: fresh ? written.version : null });
}

export const remove = (path, query) => request("DELETE", path, query);
export const post = (path, body) => request("POST", path, {}, body);
export const put = (path, body) => request("PUT", path, {}, body);

/**
 * Run one of the service's long jobs. It answers with lines of JSON: its progress, then its result.
 * `fetch` cannot tell how far an upload is.
 */
export function runJob(name, form, onProgress, signal) {
  const transfer = new XMLHttpRequest();
  const lastLine = () => parsed(transfer.responseText.trimEnd().split("\n").at(-1));
  let silence;
  return new Promise((resolve, reject) => {
    const heard = (progress) => {
      clearTimeout(silence);
      silence = setTimeout(() => transfer.abort(), 4 * PATIENCE_MS);
      if (progress) onProgress(progress);
    };
    transfer.upload.onprogress = ({ loaded, total }) =>
      heard({ label: "Uploading", share: loaded / total });
    transfer.onprogress = () => heard(lastLine()?.progress);
    transfer.onloadend = () => {
      clearTimeout(silence);
      const last = lastLine();
      if (last?.result) resolve(last.result);
      else if (last?.error || transfer.status >= 400)
        reject(new Failure(last?.status ?? transfer.status, last));
      else reject(new Failure(0, { error: UNREACHABLE }));
    };
    signal.onabort = () => transfer.abort();
    transfer.open("POST", `v1/console/${name}`);
    for (const header of Object.entries(keyHeader())) transfer.setRequestHeader(...header);
    transfer.send(form);
    heard({ label: "Starting", share: null });
  });
}
