// Asks the daemon's commands through `weft web`.

// Longer than `weft web` itself waits for the daemon.
const PATIENCE_MS = 35000;

// Empty arguments are left out. An error has the daemon's `code`, unless `weft web` itself failed.
export async function ask(command, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const response = await fetch(`api/${command}?${given}`, {signal: AbortSignal.timeout(PATIENCE_MS)});
  const answer = await response.json();

  if (!response.ok) throw Object.assign(new Error(answer.error), {code: answer.code});
  return answer;
}
