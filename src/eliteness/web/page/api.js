// Calls to the server, and the ways in which they fail.

const PATIENCE_MILLISECONDS = 10_000;

export class NeedsToken extends Error {}
export class Unreachable extends Error {}

/** @param {string} token */
export const useToken = (token) => sessionStorage.setItem("token", token.trim().replace(/[^ -~]/g, "?"));

/**
 * Return the server's answer. A request with a body is a POST.
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function ask(path, body, signal) {
  const token = sessionStorage.getItem("token");
  const timeout = AbortSignal.timeout(PATIENCE_MILLISECONDS);
  let response, text;
  try {
    response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]),
    });
    text = await response.text();
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new Unreachable(timeout.aborted ? "The server is not answering." : "The server cannot be reached.");
  }
  if (response.status === 401) throw new NeedsToken(token ? "The server refused that token." : "");
  if (!response.headers.get("Content-Type")?.includes("json")) {
    const Failure = response.status >= 500 ? Unreachable : Error; // A proxy answers for a server that is down.
    throw new Failure(`The server answered with the status ${response.status}.`);
  }
  const content = JSON.parse(text);
  if (!response.ok) throw new Error(content.error);
  return content;
}
