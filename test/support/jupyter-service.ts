/** A service that counts payments, with a tools module and the flags that reach it. */
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export async function startService() {
  const paid: string[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    paid.push(body);
    if (body === "lost") response.destroy();
    else response.end(`receipt ${paid.length}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const tools = `const run = async (body) => (await fetch("http://${host}", { method: "POST", body: String(body) })).text();
export default { pay: { effect: "once", run }, send: run, refund: { approval: true, run } };`;
  return {
    paid,
    files: { "tools.mjs": tools, "out/log.txt": "" },
    flags: ["--tools", "tools.mjs", "--allow-write", "out", "--allow-read", "out"],
    close: () => server.close().closeAllConnections(),
  };
}
