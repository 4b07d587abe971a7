import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { AgentHarness } from "../../src/agent/index.ts";
import { Workspace } from "../../src/index.ts";
import { makeFolder, programOf } from "../support/cli.ts";
import { serve } from "../support/effects.ts";
import { fenced, startModelServer } from "../support/model-server.ts";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
beforeEach(() => exporter.reset());

/** Each span as the path of names that leads to it, in the order in which they ended. */
function paths() {
  const spans = exporter.getFinishedSpans();
  const pathOf = (span) => {
    const parent = spans.find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId);
    const own = span.name === "esg.step" ? `esg.step ${span.attributes["esg.step.id"]}` : span.name;
    return parent ? `${pathOf(parent)} > ${own}` : own;
  };
  return spans.map(pathOf);
}
const named = (name) => exporter.getFinishedSpans().filter((span) => span.name === name);

async function open(program, options) {
  const workspace = await Workspace.open(options);
  onTestFinished(() => workspace.close());
  await workspace.load(program);
  return workspace;
}

test("calls are children of their own step, and only work that is really done has a span", async () => {
  const { url, host } = await serve();
  const program = programOf({ a: 'await tools.pay("secret")', b: `await fetch("${url}/secret?key=secret")` });
  const workspace = await open(program, {
    tools: { pay: { effect: "once", run: () => "secret" } },
    allow: { net: [host] },
  });
  await workspace.run();
  expect(paths()).toEqual([
    "esg.run > esg.step a > esg.tool",
    "esg.run > esg.step a",
    "esg.run > esg.step b > esg.fetch",
    "esg.run > esg.step b",
    "esg.run",
  ]);
  expect(named("esg.tool")[0].attributes).toMatchObject({ "esg.tool.name": "pay", "esg.effect": "once" });
  expect(JSON.stringify(exporter.getFinishedSpans().map((span) => span.attributes))).not.toContain("secret");

  exporter.reset();
  await workspace.set("a", 'await tools.pay("secret"); 1');
  await workspace.run();
  expect(paths()).toEqual(["esg.run > esg.step a", "esg.run"]);
});

test("a tool that throws marks its span and its step's", async () => {
  await (await open("await tools.bad()", { tools: { bad: () => null.x } })).run();
  for (const name of ["esg.tool", "esg.step"]) expect(named(name)[0].status.code).toBe(SpanStatusCode.ERROR);
});

test.each([
  {
    name: "a repair",
    reply: fenced("1"),
    ask: (workspace) => workspace.fix({ model: "m" }),
    program: "JSON.parse('{')",
  },
  {
    name: "an agent",
    reply: "Done.",
    ask: (workspace) => new AgentHarness({ workspace, model: "m" }).run("Go"),
    program: "",
  },
])("the model call of $name has a span by the GenAI conventions", async ({ reply, ask, program }) => {
  await using server = await startModelServer([reply]);
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  await ask(await open(program));
  expect(exporter.getFinishedSpans().filter((span) => span.name.startsWith("chat "))).toMatchObject([
    {
      name: "chat m",
      kind: SpanKind.CLIENT,
      attributes: {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "m",
        "gen_ai.response.model": "m",
        "gen_ai.response.id": "chatcmpl-1",
        "gen_ai.response.finish_reasons": ["stop"],
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
        "server.address": "127.0.0.1",
        "server.port": Number(new URL(server.url).port),
      },
    },
  ]);
});

test("esg run loads none of OpenTelemetry, BullMQ and pg", async () => {
  const folder = makeFolder({
    "steps.js": "await tools.one()",
    "tools.mjs": "export default { one: () => 1 }",
    "log.mjs": `import { registerHooks } from "node:module";
      registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) });`,
  });
  const env = { NODE_OPTIONS: "--import ./log.mjs" };
  const { code, stderr } = await folder.start(["run", "steps.js", "--tools", "tools.mjs"], { env }).ended;
  expect([code, stderr]).toEqual([0, expect.stringContaining("tools.mjs")]);
  expect(stderr).not.toMatch(/node_modules\/(@opentelemetry|bullmq|pg)\b/);
});
