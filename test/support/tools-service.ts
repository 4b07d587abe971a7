import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

/** Calls an imported tool without a workspace. */
export const call = (tool, args?) => tool.run(args, { signal: AbortSignal.timeout(30_000) });

/** An HTTP server on loopback that notes each request. */
export async function service(answer = (_request, response) => response.end()) {
  const seen = [];
  const server = createServer(async (request, response) => {
    seen.push({ method: request.method, url: request.url, headers: request.headers, body: await text(request) });
    answer(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { seen, url: `http://127.0.0.1:${server.address().port}` };
}
