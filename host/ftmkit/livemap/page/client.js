// Requests to ftmkit.

const TIMEOUT_MS = 4000;

// Whoever has the port while ftmkit is stopped learns only a path that no later run has.
export async function rootOfRun() {
  const [secret, hmac] = [location.pathname.split("/")[1], { name: "HMAC", hash: "SHA-256" }];
  if (!isSecureContext) return ""; // beyond loopback, where the secret holds for one run
  const bytes = (text) => new TextEncoder().encode(text);
  const key = await crypto.subtle.importKey("raw", bytes(secret), hmac, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign(hmac, key, bytes(await ask("/run"))));
  return `/${Array.from(signed, (byte) => byte.toString(16).padStart(2, "0")).join("")}/`;
}

// An error's cause is the status, if ftmkit answered, and its message is then ftmkit's.
export async function ask(path, options = { signal: AbortSignal.timeout(TIMEOUT_MS) }) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(await response.text(), { cause: response.status });
  return response.json();
}
