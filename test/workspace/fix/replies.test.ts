/** What models and their servers really send, each over HTTP. */
import { expect, test } from "vitest";
import { fenced, MENDED, once, outcomes, SHOP, setUp } from "../../support/fix.ts";

const now = { "retry-after-ms": "1" };
const withTicks = `${MENDED}\nconst fence = "\`\`\`js\\n\`\`\`"`;

test.each([
  {
    name: "follows a quote of the broken code",
    reply: `${fenced(SHOP.total)}\nshould be\n${fenced(MENDED)}`,
    code: MENDED,
  },
  { name: "has three backticks in a string", reply: fenced(withTicks), code: withTicks },
])("a fix that $name is taken whole", async ({ reply, code }) => {
  const { workspace, fix } = await setUp(SHOP, [reply]);
  expect(outcomes(await fix())).toEqual(["model kept"]);
  expect(workspace.steps()[1].source).toBe(code);
  expect(await workspace.get("label")).toBe("Total 12");
});

test("each bad reply is rejected, leaves no trace, and is explained to the model", async () => {
  const check = "console.assert(total === 12)";
  const { server, snapshot, fix } = await setUp({ ...SHOP, total: `${SHOP.total}\n${check}` });
  const before = await snapshot();
  const cases = [
    [{ text: fenced(`${MENDED}\n${check}`), finishReason: "length" }, "the reply was cut off by the token limit"],
    [{}, "the reply was empty"],
    ["You should use reduce.", "the reply has no fenced block of code"],
    [fenced("const total = 0"), `it removes or weakens the assertion \`${check}\``],
    [fenced(`var total = 12\ntry { rows.addedTogether() } catch {}\n${check}`), "it swallows the error"],
    [fenced(`const total = (\n${check}`), 'line 2 of "total" does not parse'],
    [fenced(`rows.push(1)\nconst total = 1\n${check}`), '"total" still fails at line 3'],
    [fenced(`${MENDED}\n${check}\nrows.length = 0\nconst rows = null`), 'it breaks "other" at line 1, which was ok'],
    [fenced(`{ ${MENDED}\n${check} }`), '"total" no longer writes total, which a later step needs'],
    [fenced("// %% other\nconst count = 0"), 'it rewrites "other", whose whole code was not in the prompt'],
  ];
  for (const [reply, reason] of cases) {
    server.push(reply);
    const report = await fix(once);
    expect(report).toMatchObject({ ok: false, diff: "", stuck: [{ stepId: "total", code: "attempts" }] });
    expect(report.attempts).toMatchObject([{ outcome: "rejected", reason: expect.stringContaining(reason) }]);
    expect(await snapshot()).toEqual(before);
    expect((await fix({ showPrompt: true })).prompt.messages[1].content).toContain(`Rejected: ${reason}`);
  }
});

test("the next request says what was tried, and why it was rejected", async () => {
  const { server, fix } = await setUp(SHOP, [fenced("const total = rows.nope.x"), fenced(MENDED)]);
  expect(outcomes(await fix())).toEqual(["model rejected", "model kept"]);
  expect(server.requests[0].prompt).not.toContain("Rejected");
  expect(server.requests[1].prompt).toMatch(
    /still fails at line 1 \(TypeError: .*\n```diff\n-.*\n\+const total = rows.nope.x/,
  );
});

test.each([
  { name: "the same patch again", reply: fenced("const total = rows.nope.x"), requests: 2, code: "repeated" },
  { name: "the broken code again", reply: fenced(SHOP.total), requests: 3, code: "attempts" },
])("$name ends the repair", async ({ reply, requests, code }) => {
  const { server, fix } = await setUp(SHOP, Array(10).fill(reply));
  expect(await fix()).toMatchObject({ ok: false, stuck: [{ code }] });
  expect(server.requests).toHaveLength(requests);
});

test.each([
  { name: "a 500", first: { status: 500, headers: now }, waitMs: 0 },
  { name: "a 429 with Retry-After", first: { status: 429, headers: { "retry-after": "1" } }, waitMs: 900 },
  { name: "a dropped reply", first: { text: fenced("const total = 0"), drop: "reset" }, waitMs: 0 },
])("$name is retried", async ({ first, waitMs }) => {
  const { workspace, server, fix } = await setUp(SHOP, [first, fenced(MENDED)]);
  expect(outcomes(await fix())).toEqual(["model kept"]);
  expect(server.requests[1].at - server.requests[0].at).toBeGreaterThan(waitMs);
  expect(await workspace.get("total")).toBe(12);
});

test.each([
  { reply: { status: 401 }, code: "model-auth", requests: 1 },
  { reply: { status: 429, headers: now }, code: "model-rate-limit", requests: 21 },
  { reply: { status: 500, headers: now }, code: "model-server", requests: 21 },
  { reply: { text: fenced(MENDED), drop: "reset" }, code: "model-unreachable", requests: 3 },
])("$code is one line, and changes nothing", async ({ reply, code, requests }) => {
  const { server, snapshot, fix } = await setUp(SHOP, Array(25).fill(reply));
  const before = await snapshot();
  await expect(fix()).rejects.toMatchObject({ name: "EsgError", code, message: expect.stringMatching(/^.+$/) });
  expect(server.requests).toHaveLength(requests);
  expect(await snapshot()).toEqual(before);
});
