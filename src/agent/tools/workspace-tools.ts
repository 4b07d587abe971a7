/**
 * The one tool set, for the harness, the MCP server and any other loop.
 *
 * Invariant: a `resumable` tool that is called again after a crash changes the program once.
 * Guarded by test/agent/resume.test.ts.
 */
import { z } from "zod";
import { EsgError } from "../../core/errors.ts";
import type { RunEvent, StepReport } from "../../core/report.ts";
import type { RunOptions } from "../../engine/types.ts";
import type { Program } from "../../program/program.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { abridge, firstOf, oneLine } from "./abridge.ts";
import { diagnoseForModel, lastDropped } from "./diagnose.ts";
import { describeHeldSteps, findHeldSteps } from "./held-steps.ts";
import { forPerson } from "./holds.ts";
import { describeExec, describeRun, describeVariables, details, headline, isHeld } from "./replies.ts";
import {
  type AgentTool,
  type CallContext,
  type CallOptions,
  callTool,
  defineTool,
  type JsonSchema,
  parametersOf,
  type ToolReply,
} from "./tool.ts";

const code = z.string().describe("JavaScript or TypeScript. Top-level await works.");
const stepId = z.string().describe("The id of a step");
const newId = z.string().describe('A short name for the new step, such as "load"');
const again = z
  .boolean()
  .nullish()
  .describe("Repeats outside actions on purpose. Leave it out unless they are meant to happen a second time");

const executeCode = defineTool({
  name: "execute_code",
  description:
    "Adds a step at the end of the program and runs it. Variables of earlier steps are in scope. " +
    "Gives its output, last expression and variables. Code that fails is not added and changes no variable, " +
    "but what its calls did outside stays done.",
  input: z.object({ code, id: newId.nullish(), again }),
  resumable: true,
  async run({ code, id: chosen, again }, context) {
    const { workspace } = context;
    const program = await programOf(workspace);
    let resumed = true;
    const lastRemoved = (id: string): string | undefined =>
      program.toJSON().retired.findLast((entry) => entry.id === id)?.key;
    const { id, removed } = await context.remember(() => {
      resumed = false;
      const id = chosen ? checkFree(program, chosen) : program.nextId();
      return { id, removed: lastRemoved(id) };
    });
    if (resumed && (program.indexOf(id) >= 0 || lastRemoved(id) !== removed)) {
      // It was added, and then a file that lacks it may have been loaded. `set` gives it back its recorded calls; `exec` would not.
      if (program.indexOf(id) < 0) await workspace.set(id, code);
      return runAfter(`Added step ${id}.`, context, id);
    }

    const ran: StepReport[] = [];
    const onEvent = (event: RunEvent): void => {
      if (event.type === "step-end" && event.report.ran) ran.push(event.report);
      context.onEvent?.(event);
    };
    // The call that was decided on may be that of an earlier step, which `exec` would leave as it is.
    if (context.afterHold && (await findHeldSteps(workspace)).length > 0)
      await workspace.run({ ...optionsOf(context), onEvent });
    // Without a chosen id the workspace takes the next free one, which keeps calls made at the same time apart.
    const step = await workspace.exec(code, {
      ...optionsOf(context, again),
      id: (resumed ? id : chosen) || undefined,
      onEvent,
    });
    if (step.status === "failed" && step.error?.code !== "interrupted" && !isHeld(step))
      lastDropped.set(workspace, { id: step.id, code });
    else lastDropped.delete(workspace);
    const others = ran.filter((other) => other.id !== step.id);
    const reply = describeExec(step, code, others);
    const isHeldUp = step.status === "blocked" || step.error?.code === "after-failure";
    return isHeldUp ? { ...reply, text: [reply.text, ...(await describeHeldSteps(workspace))].join("\n") } : reply;
  },
});

const editStep = defineTool({
  name: "edit_step",
  description:
    "Replaces the whole code of a step, and runs it and only those later steps whose inputs change. " +
    "Use it to mend the step at fault, rather than adding a corrected copy. The edit is kept even if it fails.",
  input: z.object({ id: stepId, code }),
  resumable: true,
  async run({ id, code }, context) {
    // A person who looked at the held call may have changed the step since.
    if (!context.afterHold) {
      (await programOf(context.workspace)).step(id);
      await context.workspace.set(id, code);
    }
    return runAfter(`Edited step ${id}.`, context, id);
  },
});

const insertStep = defineTool({
  name: "insert_step",
  description: "Inserts a step into the program, and runs it and the later steps whose inputs change.",
  input: z.object({
    id: newId,
    code,
    after: z.string().nullable().describe("The step to follow, or null to go first"),
  }),
  resumable: true,
  async run({ id, code, after }, context) {
    if (!context.afterHold) {
      const program = await programOf(context.workspace);
      await context.remember(() => checkFree(program, id));
      await context.workspace.set(id, code, { after });
    }
    return runAfter(`Inserted step ${id}.`, context, id);
  },
});

const removeStep = defineTool({
  name: "remove_step",
  description: "Removes a step, and runs the later steps whose inputs change.",
  input: z.object({ id: stepId }),
  resumable: true,
  async run({ id }, context) {
    if (!context.afterHold) {
      const program = await programOf(context.workspace);
      await context.remember(() => program.step(id).id);
      if (program.indexOf(id) >= 0) await context.workspace.remove(id);
    }
    return runAfter(`Removed step ${id}.`, context);
  },
});

const replayStep = defineTool({
  name: "replay_step",
  description:
    "Runs an unchanged step again with fresh reads, and then the steps whose inputs change. " +
    "Its actions, such as a POST or a mail, are answered from the record unless you pass again. " +
    "A step that is held goes on from the held call.",
  input: z.object({ id: stepId, again }),
  async run({ id, again }, context) {
    const { workspace, afterHold } = context;
    const options = optionsOf(context, again);
    // Getting past a hold is no reason to repeat the calls that came before it.
    const goesOn = afterHold || (await findHeldSteps(workspace)).includes(id);
    const report = await (goesOn ? workspace.run(options) : workspace.replay(id, options));
    return describeRun(`Replayed step ${id}.`, report, await sourcesOf(workspace), id);
  },
});

const inspect = defineTool({
  name: "inspect",
  description:
    "Looks without changing anything. With `expression`, evaluates it. With only `step`, shows that step's code " +
    "and result. With neither, lists the variables.",
  input: z.object({
    expression: z.string().nullish().describe("Such as rows.slice(0, 3)"),
    step: z.string().nullish().describe("With an expression, it is evaluated just after this step"),
  }),
  readOnly: true,
  resumable: true,
  async run({ expression, step }, { workspace, signal }) {
    if (expression) {
      const { value, stdout, error } = await workspace.show(expression, { at: step || undefined, signal });
      const parts = error ? [headline(error), stdout.trimEnd()] : [stdout.trimEnd(), value ?? "undefined"];
      return { text: parts.filter(Boolean).join("\n"), isError: error !== undefined };
    }
    if (!step) return describeVariables(await workspace.show(undefined, { signal }));
    const { source } = (await programOf(workspace)).step(step);
    const trace = (await workspace.internal.trace()).steps.find(({ id }) => id === step);
    const result = trace?.report ? details(trace.report, source, 4000) : [];
    if (trace?.report?.error) result.unshift(headline(trace.report.error));
    return [`// %% ${step}`, abridge(source, 8000), "", `${trace?.state}: ${trace?.reason}`, ...result].join("\n");
  },
});

const status = defineTool({
  name: "status",
  description: "Lists the steps in order, and says which are failed, held, blocked or stale, and why. Runs nothing.",
  input: z.object({}),
  readOnly: true,
  resumable: true,
  run: (_, { workspace }) => describeStatus(workspace),
});

const diagnose = defineTool({
  name: "diagnose",
  description:
    "Explains why a step fails: the error, the values that it read, and the earlier steps that may be at fault.",
  input: z.object({
    id: stepId.nullish().describe("The default is the code that has just failed, or else the first step that fails"),
  }),
  readOnly: true,
  resumable: true,
  run: ({ id }, { workspace, signal }) => diagnoseForModel(workspace, id || undefined, signal),
});

const searchTools = defineTool({
  name: "search_tools",
  description:
    "Gives the full signatures of the tools that steps can call, by words of their names or descriptions. " +
    "An empty query lists the tools and the grants.",
  input: z.object({ query: z.string().describe('Such as "list issues", or the name of a tool') }),
  readOnly: true,
  resumable: true,
  run: ({ query }, { workspace }) => workspace.searchTools(query),
});

const addMarkdown = defineTool({
  name: "add_markdown",
  description: "Adds prose to the program, for the people who will read it.",
  input: z.object({ text: z.string(), after: stepId.nullish().describe("The step to follow. The default is the end") }),
  resumable: true,
  async run({ text, after }, context) {
    const count = (await programOf(context.workspace)).cells.length;
    const before = await context.remember(() => count);
    if (count === before) await context.workspace.addMarkdown(text, { after: after || undefined });
    return "Added the text.";
  },
});

export const workspaceTools: readonly AgentTool[] = Object.freeze([
  executeCode,
  editStep,
  insertStep,
  removeStep,
  replayStep,
  inspect,
  status,
  diagnose,
  addMarkdown,
  searchTools,
]);

/** A tool that is tied to one workspace. */
export interface BoundTool {
  name: string;
  description: string;
  /** The input, as JSON Schema. */
  parameters: JsonSchema;
  /** `input` is an object, or JSON text. Never throws: bad input and failing code are error replies. */
  call(input: unknown, options?: CallOptions): Promise<ToolReply>;
}

/** The tool set for a loop of your own. Calls made at the same time are served in order. */
export function createTools(workspace: Workspace, tools: readonly AgentTool[] = workspaceTools): BoundTool[] {
  // A tool makes several calls to the workspace, and those of two tools must not interleave.
  let queue: Promise<unknown> = Promise.resolve();
  return tools.map((tool) => ({
    name: tool.name,
    description: tool.description,
    parameters: parametersOf(tool),
    call(input, { signal, onEvent, approve } = {}) {
      const reply = queue.then(() =>
        signal?.aborted
          ? { text: "The call was interrupted before it began. Nothing was done.", isError: true }
          : callTool(tool, input, { workspace, signal, onEvent, approve }),
      );
      queue = reply;
      return reply;
    },
  }));
}

export async function describeStatus(workspace: Workspace): Promise<string> {
  const { steps } = await workspace.internal.trace();
  if (steps.length === 0) return "The program has no steps.";
  const troubled = steps
    .filter(({ state }) => state !== "fresh")
    .map(({ id, state, reason, report }) => {
      const why = state === "failed" && report?.error ? headline(report.error) : reason;
      const held = state === "failed" && report && isHeld(report);
      return `${id} (${held ? "held" : state === "maybe" ? "may be stale" : state}): ${oneLine(why, 300)}`;
    });
  const order = abridge(steps.map(({ id }) => id).join(", "), 3000);
  if (troubled.length === 0) return `Steps: ${order}\nEvery step is ok.`;
  return [`Steps: ${order}`, ...firstOf(troubled, 25), ...(await describeHeldSteps(workspace))].join("\n");
}

/** All that a model's call may set of a run. It never holds `force`. */
function optionsOf({ signal, onEvent, approve }: CallContext, again?: boolean | null): RunOptions {
  return { signal, onEvent, approve: forPerson(approve), again: again === true };
}

async function runAfter(done: string, context: CallContext, focus?: string): Promise<ToolReply> {
  const { workspace } = context;
  return describeRun(done, await workspace.run(optionsOf(context)), await sourcesOf(workspace), focus);
}

async function programOf(workspace: Workspace): Promise<Program> {
  return (await workspace.internal.latest()).program;
}

async function sourcesOf(workspace: Workspace): Promise<(id: string) => string | undefined> {
  const program = await programOf(workspace);
  return (id) => program.steps[program.indexOf(id)]?.source;
}

function checkFree(program: Program, id: string): string {
  if (program.indexOf(id) < 0) return id;
  throw new EsgError(
    "step-exists",
    `There is a step "${id}" already. Use edit_step to change it, or choose another id.`,
  );
}
