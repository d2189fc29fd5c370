// Requests to the server. Addresses are relative, so each carries the token in the page's own.
const GONE =
  "The server does not answer. Start sonar-perception review again, and open the address that it prints.";

async function request(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw new Error(GONE);
  }
  if (!response.ok) throw new Error(response.status === 403 ? GONE : await response.text());
  return response;
}

export const get = async (path) => (await request(path)).json();

export const getPicture = async (path) => createImageBitmap(await (await request(path)).blob());

export const cropAddress = ([source, number, box]) => `api/frames/${source}/${number}/crop/${box}`;

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
