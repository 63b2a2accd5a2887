// Requests to the server. An error says whether the server is away, or the job is gone.

export async function api(path, options) {
  let response, answer;
  try {
    response = await fetch(`api/${path}`, options);
    answer = response.status === 204 ? null : await response.json();
  } catch {
    options?.signal?.throwIfAborted();
    throw Object.assign(Error("The server does not answer. Is it running?"), { isAway: true });
  }
  options?.signal?.throwIfAborted();
  if (!response.ok) throw Object.assign(Error(answer.detail), { isGone: response.status === 404 });
  return answer;
}
