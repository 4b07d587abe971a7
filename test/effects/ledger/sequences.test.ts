/** Edits and retries after which an action must be neither doubled nor lost. */
import { expect, test } from "vitest";
import { codesIn, open } from "../../support/effects.ts";

/** `add` increments a counter by way of a read. A tool fails the first time that it is given "bad". */
async function setUp(options) {
  const made = [];
  const counters = {};
  const failed = new Set();
  const tool =
    (name, work = () => {}, error = {}) =>
    (args) => {
      if (JSON.stringify(args).includes("bad") && !failed.has(name)) {
        failed.add(name);
        throw Object.assign(new Error(`${name} failed`), error);
      }
      work(args);
      return made.push(`${name} ${args.id ?? args}`) && "ok";
    };
  let texts = 0;
  const tools = {
    card: tool("card"),
    lost: tool("lost", undefined, { status: 504 }),
    send: tool("send"),
    put: tool("put", ({ id, n }) => Object.assign(counters, { [id]: n })),
    set: { effect: "write", run: tool("set") },
    name: { effect: "read", run: tool("name") },
    get: { effect: "read", run: (id) => counters[id] ?? 0 },
    write: { effect: "pure", run: () => "abcdefgh"[texts++] },
    sure: { approval: true, run: tool("sure") },
  };
  const session = await open({ tools, ...options });
  const edit = (a) =>
    session.run({ helper: "const add = async (id) => tools.put({ id, n: (await tools.get(id)) + 1 })", a });
  return { session, made, counters, edit };
}

const FALLBACK = 'try { await tools.card("bad") } catch { await tools.send("bank") }';
const again = (code) => [code, `${code};;`];

test.each([
  [
    "a stamped call that was gone around",
    again(FALLBACK.replace('"bad"', '{ id: "bad", ref: crypto.randomUUID() }')),
    ["send bank"],
  ],
  [
    "a fallback, then a throw that comes and goes",
    [FALLBACK, `${FALLBACK}; throw new Error("no")`, FALLBACK],
    ["send bank"],
  ],
  [
    "a read that was gone around",
    again('await tools.send(await tools.name("bad").catch(() => "customer"))'),
    ["send customer"],
  ],
  [
    "a write that was gone around",
    again('await tools.send(await tools.set("bad").catch(() => "unsaved"))'),
    ["send unsaved"],
  ],
  [
    "cleanup after a failure",
    again('try { await tools.card("bad") } finally { await tools.send("unlock") }'),
    ["send unlock", "card bad"],
  ],
  [
    "an alert and an exit",
    again('await tools.card("bad").catch(async () => { await tools.send("alert"); process.exit(1) })'),
    ["send alert", "card bad"],
  ],
  [
    "a text that was written from the time, and changed once",
    ["one", "two"].flatMap((word) => again(`await tools.send(await tools.write("${word}" + Date.now()))`)),
    ["send a", "send c"],
  ],
  [
    "a call that is commented out and put back",
    ['await tools.send("a")', "", 'await tools.send("a")'].map((first) => `${first}\nawait tools.send("b")`),
    ["send a", "send b"],
  ],
  [
    "a call that is added above a slip",
    [
      'await tools.send("a")',
      'await tools.send("z"); typo; await tools.send("a")',
      'await tools.send("z"); await tools.send("a")',
    ],
    ["send a", "send z"],
  ],
])("%s", async (_name, programs, expected) => {
  const { made, edit } = await setUp();
  let report;
  for (const program of programs) report = await edit(program);
  expect([codesIn(report), made]).toEqual([[], expected]);
});

test("an unknown call that was gone around is not made once it is settled as not done", async () => {
  const { session, made, edit } = await setUp();
  await edit(FALLBACK.replace("card", "lost"));
  await session.workspace.settle((await session.workspace.calls())[0].id, { done: false });
  expect([(await session.run()).ok, made]).toEqual([true, ["send bank"]]);
});

test("a call that a failed edit replaced is held when it comes back", async () => {
  const { edit } = await setUp();
  for (const program of ["await tools.send(1)", "await tools.send(2); typo"]) await edit(program);
  expect(codesIn(await edit("await tools.send(1)"))).toEqual(["overtaken"]);
});

const COLLECT =
  'let n = 0; for (const id of ["a", "bad", "c"]) await add(id).catch(() => n++); if (n) throw new Error("some failed")';

test.each([
  ["a failed item is tried again", [COLLECT, COLLECT], []],
  [
    "another action leaves the loop",
    ['for (const id of "ab") { await add(id); await tools.send(id) }', 'for (const id of "ab") await add(id)'],
    [],
  ],
  ["the order changes", ['for (const id of "abc") await add(id)', 'await Promise.all([..."cba"].map(add))'], []],
  [
    "a new item goes first",
    ['for (const id of "a") await add(id)', 'for (const id of "za") await add(id)'],
    ["maybe-repeat"],
  ],
])("no counter is incremented twice when %s", async (_name, programs, codes) => {
  const { counters, edit } = await setUp();
  let report;
  for (const program of programs) report = await edit(program);
  expect([codesIn(report), [...new Set(Object.values(counters))]]).toEqual([codes, [1]]);
});

test("after a failed exec, a look sees what its action did, and so does a read below a later action", async () => {
  const { session } = await setUp();
  const { workspace } = session;
  await workspace.exec('await tools.put({ id: "a", n: (await tools.get("a")) + 1 }); typo');
  expect((await workspace.show('await tools.get("a")')).value).toBe("1");
  await workspace.exec('await tools.put({ id: "a", n: 7 })');
  expect((await workspace.exec('await tools.get("a")')).value).toBe("7");
});

test("code with a time in it is not taken for a step that names another id", async () => {
  const { session, made } = await setUp();
  for (const digit of "12")
    await session.workspace.exec(
      `await tools.send({ id: "0e1f0c1a-1111-4222-8333-44445555666${digit}", at: Date.now() })`,
    );
  expect(made).toHaveLength(2);
});

test("a replay that is denied throws, and leaves the recorded call standing", async () => {
  const verdicts = [true, false];
  const { session, made, edit } = await setUp({ approve: () => verdicts.shift() });
  await edit("await tools.sure(1)");
  expect(codesIn(await session.workspace.replay("a"))).toEqual(["denied"]);
  expect([(await session.run()).ok, made]).toEqual([true, ["sure 1"]]);
});
