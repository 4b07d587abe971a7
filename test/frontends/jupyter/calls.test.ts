import { expect, onTestFinished, test } from "vitest";
import { startService } from "../../support/jupyter-service.ts";
import { notebookOf, startKernel } from "./client.ts";

async function start() {
  const { paid, files, flags, close } = await startService();
  onTestFinished(close);
  const kernel = await startKernel({ files: { ...files, "n.ipynb": notebookOf({}) }, flags });
  return { ...kernel, paid, command: (code) => kernel.run("command", code) };
}

/** The command that a waiting cell offers. */
function offered({ note, reply }, verb) {
  expect(reply).toMatchObject({ status: "error", ename: "Waiting" });
  expect(note).not.toMatch(/--force|esg /);
  return new RegExp(`%${verb}.*`).exec(note)[0];
}

test("a cell says what it made and what came from the record, and running it again is no second call", async () => {
  const { run, command, paid } = await start();
  expect((await run("a", "await tools.send('x')")).note).toBe("made: tools.send('x')");
  for (const code of ["await tools.send('x')", "await tools.send('x') + '!'"]) {
    expect((await run("a", code)).note).toMatch(/^from the record \(.+\): tools.send\('x'\)$/);
  }
  expect((await command("%calls")).note).toMatch(/a +done +action .* tools.send\('x'\)/);
  expect(paid).toEqual(["x"]);
});

test("a call waits for %approve, also through a restart, and %deny makes it throw", async () => {
  const { run, restart, paid } = await start();
  const code = "const receipt = await tools.refund(5); receipt";
  const approve = offered(await run("a", code), "approve");
  expect((await run("b", "receipt")).reply.traceback[0]).toContain("a, which is waiting");
  const next = await restart();
  expect((await next.run("command", "%calls")).note).toContain(approve);
  expect((await next.run("command", approve)).note).toBe("Approved: tools.refund(5). Run a again.");
  expect((await next.run("command", "%steps")).note).toMatch(/1 +waiting +a/);
  expect(paid).toEqual([]);
  expect((await next.run("a", code)).value).toBe("'receipt 1'");

  const caught = "await tools.refund(6).catch((error) => error.code + error.message)";
  await next.run("command", `${offered(await next.run("c", caught), "deny")} too much`);
  expect((await next.run("c", caught)).value).toMatch(/denied.*too much/);
  expect((await next.run("command", "%approve nope")).reply.status).toBe("error");
  expect(paid).toEqual(["5"]);
});

test("%settle says what became of a call whose reply was lost", async () => {
  const { run, command, paid } = await start();
  const code = "await tools.send('lost')";
  await run("a", code);
  const settle = offered(await run("a", code), "settle");
  expect((await command(`${settle} {oops`)).reply.evalue).toContain("must be JSON");
  await command(`${settle} "found"`);
  expect((await run("a", code)).value).toBe("'found'");
  expect(paid).toEqual(["lost"]);
});

test("a dependant makes a new call only when it is run itself", async () => {
  const { run, runAll, paid } = await start();
  await runAll({ amount: "const amount = 1", send: "await tools.send(amount)" });
  expect((await run("amount", "const amount = 2")).note).toBe("send is waiting to make tools.send(2). Run that cell");
  expect((await run("later", "await tools.send('later')")).note).toContain("send is above it and is waiting too");
  await run("send", "await tools.send(amount * 10)");
  await runAll({ amount: "const amount = 3", send: "await tools.send(amount * 100)" });
  expect(paid).toEqual(["1", "20", "300"]);
});

test("a new cell with another cell's call waits for %again, unless the notebook shows both", async () => {
  const { run, runAll, command, paid } = await start();
  const code = "await tools.send('x')";
  await runAll({ a: code, b: code });
  expect(paid).toHaveLength(2);
  const again = offered(await run("c", code), "again");
  offered(await run("c", code), "again");
  expect(paid).toHaveLength(2);
  expect((await command(again)).note).toContain("made: tools.send('x')");
  expect((await run("c", code)).value).toBe("'receipt 3'");

  offered(await run(undefined, code), "again");
  await run(undefined, "%again");
  expect((await run(undefined, "%again")).value).toBe("'receipt 4'");
});

test("%replay repeats on purpose, and repeats nothing when it is left in the notebook", async () => {
  const { run, runAll, command, restart, paid } = await start();
  const cells = { a: "await tools.send('x')", command: "%replay a" };
  expect((await runAll(cells)).command.note).toContain("Skipped");
  await command("%replay a");
  expect(paid).toEqual(["x", "x"]);
  await run("other", "1");

  const next = await restart();
  await next.run("a", cells.a);
  expect((await next.run("command", "%replay a")).note).toContain("run it once more");
  expect(paid).toHaveLength(2);
  await next.run("command", "%replay a");
  expect(paid).toHaveLength(3);
});

test("a once call is repeated only from another cell, with approval", async () => {
  const { run, command, paid } = await start();
  const code = "await tools.pay(5)";
  await run("a", code);
  expect((await command("%replay a")).note).toContain("from the record");
  await command(offered(await run("b", code), "approve"));
  expect(paid).toEqual(["5"]);
  expect((await run("b", code)).value).toBe("'receipt 2'");
});

test("%refresh asks reads again", async () => {
  const tools = "let calls = 0; export default { look: { effect: 'read', run: () => ++calls } }";
  const { run } = await startKernel({ files: { "tools.mjs": tools }, flags: ["--tools", "tools.mjs"] });
  await run("a", "await tools.look()");
  expect((await run("command", "%refresh")).updates[0].data).toEqual({ "text/plain": "2" });
});

test("a kernel without a notebook says that it forgets its calls", async () => {
  const { another } = await start();
  expect((await (await another("Console 1")).run("a", "await tools.send('x')")).note).toContain("forgets its calls");
});
