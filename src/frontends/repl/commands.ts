/** The table of REPL commands in the order of `.help`, with the code of those that change nothing. */
import stringWidth from "string-width";
import { EsgError } from "../../core/errors.ts";
import type { StepState } from "../../core/trace.ts";
import { formatGraph, type GraphFormat } from "../../esg/graph-formats.ts";
import { paint, type Style } from "../../render/paint.ts";
import { printableLine } from "../../render/text.ts";
import { fit, formatExplanation, formatLog } from "../common/inspect-views.ts";
import { idWidth } from "../common/run-report.ts";
import { formatVariables } from "../common/views.ts";
import { statusWithWaiting } from "../common/waiting.ts";
import type { Arguments } from "./arguments.ts";
import { again, approve, calls, deny, refresh, settle } from "./calls.ts";
import { checkout, edit, fix, insert, load, readInsertion, remove, replay, save, undo } from "./editing.ts";
import { highlight } from "./highlight.ts";
import type { Repl } from "./repl.ts";
import { terminalWidth } from "./screen.ts";
import { at, diff, move } from "./stepping.ts";

export interface Command {
  usage: string;
  help: string;
  run(repl: Repl, args: Arguments): Promise<void>;
  /** The code among its arguments, which may take more lines. */
  codeIn?(args: Arguments): string;
}

const afterStep = (args: Arguments): string => (args.step() ? args.rest : "");

export const COMMANDS: ReadonlyMap<string, Command> = new Map(
  Object.entries<Command>({
    steps: { usage: "[STEP]", help: "list the steps, or print one in full", run: steps },
    vars: { usage: "", help: "list the variables", run: vars },
    why: { usage: "STEP|NAME", help: "why a step last ran, or which steps made a value", run: why },
    graph: { usage: "[mermaid|dot]", help: "the steps, and the names that join them", run: graph },
    edit: {
      usage: "STEP [CODE]",
      help: "change a step, in $EDITOR without CODE, and replay",
      run: edit,
      codeIn: afterStep,
    },
    insert: {
      usage: "[before] STEP [as ID] [CODE]",
      help: "add a step after STEP, or before it",
      run: insert,
      codeIn: (args) => readInsertion(args).code,
    },
    rm: { usage: "STEP", help: "remove a step, and all that it did", run: remove },
    replay: { usage: "[STEP]", help: "run a step again for real, or else what is stale", run: replay },
    fix: { usage: "[STEP]", help: "repair the failed entry, or the failing steps", run: fix },
    calls: { usage: "[all|ID]", help: "list the tool calls and requests, and those that wait", run: calls },
    approve: { usage: "ID…|all", help: "make a held call, and go on", run: approve },
    deny: { usage: "ID [REASON]", help: "refuse a held call, and go on", run: deny },
    settle: { usage: "ID done [JSON]|not-done", help: "say what became of a call, and go on", run: settle },
    again: { usage: "", help: "make the calls that are held because they look like repeats", run: again },
    refresh: { usage: "", help: "ask every read again, and replay what changed", run: refresh },
    undo: { usage: "", help: "take back the latest change to the program", run: undo },
    log: { usage: "", help: "list the program's revisions", run: log },
    checkout: { usage: "REVISION", help: "go back to a revision", run: checkout },
    at: {
      usage: "[STEP] [CODE]",
      help: "evaluate just after STEP, leaving no trace; .at ends it",
      run: at,
      codeIn: afterStep,
    },
    next: { usage: "", help: "move to the next step", run: (repl, args) => move(repl, args, 1) },
    back: { usage: "", help: "move to the step before", run: (repl, args) => move(repl, args, -1) },
    diff: { usage: "[STEP]", help: "what the step changed, down to rows[3].price", run: diff },
    save: { usage: "[FILE]", help: "write the program", run: save },
    load: { usage: "[FILE]", help: "replace the program with a file's, and run it", run: load },
    help: { usage: "", help: "show this", run: help },
    exit: { usage: "", help: "leave", run: async (repl) => void Object.assign(repl, { ended: true }) },
  }),
);

const MARKS: Record<StepState | "waiting", [string, Style]> = {
  waiting: ["?", "yellow"],
  fresh: ["✓", "green"],
  stale: ["~", "yellow"],
  maybe: ["~", "yellow"],
  failed: ["✗", "red"],
  blocked: ["-", "yellow"],
};

const KEYS = `STEP is an id, or the number in In [n].
Tab completes. Alt-Enter starts a new line. Ctrl-C stops a step, or clears the entry.
Up finds earlier entries that start with what you typed, and Ctrl-R those that hold it.`;

async function help(repl: Repl): Promise<void> {
  const lines = [...COMMANDS].map(([name, { usage, help }]) => {
    const head = `.${name} ${usage}`.trimEnd();
    return `${paint("cyan", head)}${head.length > 21 ? `\n${" ".repeat(23)}` : " ".repeat(23 - head.length)}${help}`;
  });
  repl.say(`${lines.join("\n")}\n\n${KEYS}`);
}

async function steps(repl: Repl, args: Arguments): Promise<void> {
  const given = args.step();
  args.end();
  const program = await repl.opened.program();
  if (given !== undefined) {
    const { id, source } = program.step(given);
    return repl.say(highlight(source), { id, source });
  }
  const { status, waiting } = await statusWithWaiting(repl.workspace);
  const listed = status.steps.map((step) => ({
    ...step,
    source: program.step(step.id).source,
  }));
  const width = idWidth(listed);
  const lines = listed.map(({ id, state, reason, source }) => {
    const [mark, style] = MARKS[waiting.has(id) ? "waiting" : state];
    const why = waiting.has(id) ? "waiting: see .calls" : state === "stale" ? `stale: ${reason}` : reason;
    const remark = state === "fresh" ? "" : `  ${printableLine(why)}`;
    const code = printableLine(
      source.replace(/^(\s*\/\/.*\n)+/, "").trim(),
      Math.max(20, terminalWidth() - width - remark.length - 7),
    );
    return `${id === repl.at ? ">" : " "} ${paint(style, mark)} ${printableLine(id).padEnd(width)}  ${highlight(code)}${remark && paint(style, remark)}`;
  });
  repl.say(lines.join("\n") || "There are no steps yet.", listed);
}

async function vars(repl: Repl, args: Arguments): Promise<void> {
  args.end();
  const variables = await repl.workspace.show(undefined, { at: repl.at, signal: repl.signal });
  const fitted = variables.map((variable) => {
    const taken = stringWidth(formatVariables([{ ...variable, preview: "" }]));
    return { ...variable, preview: fit(variable.preview, taken) };
  });
  repl.say(formatVariables(fitted), variables);
}

async function why(repl: Repl, args: Arguments): Promise<void> {
  const target = args.step() ?? repl.at;
  args.end();
  if (target === undefined) throw new EsgError("bad-usage", "Name a step or a variable: .why total");
  const explanation = await repl.workspace.why(target);
  repl.say(formatExplanation(explanation), explanation);
}

async function graph(repl: Repl, args: Arguments): Promise<void> {
  const format = args.word() as GraphFormat | undefined;
  args.end();
  const {
    status: { steps },
    waiting,
  } = await statusWithWaiting(repl.workspace);
  const { edges } = await repl.workspace.graph();
  const drawn = steps.map(({ id, state }) => ({
    id,
    status: waiting.has(id) ? "waiting" : state === "fresh" ? "ok" : state,
  }));
  repl.say(formatGraph({ steps: drawn, edges }, format) || "There are no steps yet.", { steps, edges });
}

async function log(repl: Repl, args: Arguments): Promise<void> {
  args.end();
  const revisions = await repl.workspace.log({ limit: 30 });
  repl.say(formatLog(revisions), revisions);
}
