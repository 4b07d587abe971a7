/** A service on loopback that counts what it is sent. */
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export async function startService() {
  const service = { url: "", bodies: [] as string[], losesReplies: false };
  const server = createServer(async (request, response) => {
    service.bodies.push(await text(request));
    if (service.losesReplies) response.destroy();
    else response.end(`receipt ${service.bodies.length}`);
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close().closeAllConnections());
  service.url = `http://127.0.0.1:${server.address().port}/`;
  return Object.assign(service, {
    /** Step code that sends `body`, and gives the reply's text. */
    post: (body: string) => `await (await fetch("${service.url}", { method: "POST", body: "${body}" })).text()`,
  });
}

export const NET = ["--allow-net", "127.0.0.1"];
export const TOOLS = ["--tools", "tools.mjs"];

/** The same, with the text of a tools module whose `pay` sends it an amount. Over 50 needs approval. */
export async function startBank() {
  const service = await startService();
  const run = `async (n) => (await fetch("${service.url}", { method: "POST", body: String(n) })).text()`;
  return Object.assign(service, { tools: `export default { pay: { approval: (n) => n > 50, run: ${run} } }` });
}
