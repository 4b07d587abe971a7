/** A user's process with a real workspace, which does as the test says until the test kills it. */
import { Workspace } from "../../../dist/index.js";

let options;
let workspace;

function optionsOf({ store, name, url, effect, keyed }) {
  const run = async (order) => {
    const response = await fetch(`${url}/pay`, { method: "POST", body: JSON.stringify(order) });
    if (!response.ok) throw Object.assign(new Error("declined"), { status: response.status });
    return response.text();
  };
  const check = async ({ order }) => ({ done: (await fetch(`${url}/paid/${order}`)).ok, result: "found" });
  const pay = { effect, run, ...(keyed && { key: ({ order }) => order, check }) };
  return { store, name, waitMs: 30_000, tools: { pay, look: { effect: "read", run: () => 1 } }, allow: { net: [url] } };
}

async function runIn(target, text) {
  await target.load(text);
  const { ok, steps } = await target.run();
  return { ok, codes: steps.flatMap(({ error }) => (error ? [error.code ?? error.name] : [])) };
}

const commands = {
  async open(settings) {
    options = settings ? optionsOf(settings) : options;
    await workspace?.close();
    workspace = await Workspace.open(options);
  },
  run: (text) => runIn(workspace, text),
  async fork({ text, wins }) {
    await using fork = await workspace.fork();
    const result = await runIn(fork, text);
    if (wins) await workspace.adopt(fork);
    return result;
  },
  gc: () => workspace.gc(),
  calls: () => workspace.calls(),
  approve: (id) => workspace.approve(id),
  settle: ({ id, done }) => workspace.settle(id, { done }),
};

process.on("message", ({ command, argument }) => {
  commands[command](argument).then(
    (result) => process.send({ result }),
    (error) => process.send({ error: error.stack }),
  );
});
