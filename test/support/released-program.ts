/** The program in test/effects/ledger/fixtures/journal-1.db, which release 0.1.0 stored, and the service that it called. */
import { createServer } from "node:http";

/** The stored hash of a request covers its URL, so the port is fixed. */
export const HOST = "127.0.0.1:23917";

const send = (method, path, body) =>
  `await fetch("http://${HOST}${path}", { method: "${method}", headers: { "x-request-id": "r1" }, body: '${body}' })`;

export const STEPS = {
  undeclared: 'const mailed = [await tools.mail({ to: "a" }), await tools.mail({ to: "a" })]',
  post: `const posted = await (${send("POST", "/orders?b=2&a=1", '{"b":2, "a":1}')}).text()`,
  put: send("PUT", "/state", "on"),
  read: "const due = (await tools.balance()) / 10",
  stamp: "const stamp = { at: Date.now(), id: crypto.randomUUID(), n: Math.random() }",
  once: "const receipt = await tools.pay({ due, stamp })",
  retry: 'let sent; for (let i = 0; i < 3 && !sent; i++) try { sent = await tools.mail({ to: "flaky" }) } catch {}',
  fallback: 'try { await tools.mail({ to: "gone" }) } catch { await tools.mail({ to: "other" }) }',
  timed: "performance.now(); await new Promise((r) => setTimeout(r, 5)); await tools.mail({ at: Date.now() })",
  print: "console.log(mailed, posted, due, stamp, receipt, sent)",
};
/** Sent by `exec`, and dropped: one paid and then failed, and one was answered 504. */
export const DROPPED = ['await tools.mail({ to: "dropped" })', `if (!(${send("POST", "/504", "")}).ok) throw 1`];

/** `fails` says which mails are refused. */
export async function startWorld(fails = () => false) {
  const log = [];
  const server = createServer((request, response) => {
    response.statusCode = request.url === "/504" ? 504 : 200;
    response.end(`order ${log.push(`${request.method} ${request.url}`)}`);
  });
  await new Promise((resolve, reject) =>
    server.once("error", reject).listen(Number(HOST.split(":")[1]), "127.0.0.1", resolve),
  );
  const tools = {
    mail({ to }) {
      if (fails(to)) throw new Error("refused");
      return log.push(`mail ${to}`);
    },
    balance: { effect: "read", run: () => log.push("balance") * 100 },
    pay: { effect: "once", run: () => `receipt ${log.push("pay")}` },
  };
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { log, options: { tools, allow: { net: [HOST] } }, stop };
}
