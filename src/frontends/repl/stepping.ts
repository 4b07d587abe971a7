/** The commands that move through the program's states. None of them changes it. */

import { EsgError } from "../../core/errors.ts";
import { paint } from "../../render/paint.ts";
import { indent, printable, printableLine } from "../../render/text.ts";
import type { ValueChange } from "../../workspace/inspect/step-diff.ts";
import { fit, head } from "../common/inspect-views.ts";
import { formatCalls, formatError, isWaitingStep } from "../common/run-report.ts";
import type { Arguments } from "./arguments.ts";
import { highlight } from "./highlight.ts";
import type { Repl } from "./repl.ts";
import { REPL_WORDING } from "./wording.ts";

export async function at(repl: Repl, args: Arguments): Promise<void> {
  const given = args.step();
  const id = given === undefined ? undefined : (await repl.opened.program()).step(given).id;
  return id !== undefined && args.rest !== "" ? repl.peek(args.rest, id) : goTo(repl, id);
}

/** From the end, `.next` starts at the first step and `.back` at the last. `.next` after the last step is the end. */
export async function move(repl: Repl, args: Arguments, by: 1 | -1): Promise<void> {
  args.end();
  const program = await repl.opened.program();
  const { steps } = program;
  if (steps.length === 0) throw new EsgError("no-steps", "There are no steps yet.");
  const index = repl.at === undefined ? (by > 0 ? 0 : steps.length - 1) : program.indexOf(repl.at) + by;
  if (index < 0) return repl.say("This is the first step.");
  return goTo(repl, steps[index]?.id);
}

async function goTo(repl: Repl, id: string | undefined): Promise<void> {
  const wasStepping = repl.at !== undefined;
  repl.at = id;
  if (id === undefined) return repl.say("At the end of the program. Entries become steps.", { at: null });
  const { steps } = await repl.workspace.internal.trace();
  const index = steps.findIndex((step) => step.id === id);
  const { source = "", state, reason = "", report } = steps[index] ?? {};
  const status = state === "fresh" ? "" : paint("yellow", `  ${printableLine(reason)}`);
  const parts = [
    `${paint("bold", printableLine(id))} ${paint("dim", `(${index + 1} of ${steps.length})`)}${status}`,
    indent(head(highlight(source)), paint("dim", "  │ ")),
    report?.stdout && indent(head(printable(report.stdout).replace(/\n$/, ""))),
    report?.value !== undefined && indent(paint("cyan", `→ ${head(printable(report.value))}`)),
    report?.error && indent(isWaitingStep(report) ? formatCalls(report, REPL_WORDING) : formatError(report.error)),
    !wasStepping && paint("dim", "Entries now leave no trace. .diff, .next and .back step; .at alone ends it."),
  ];
  repl.say(parts.filter(Boolean).join("\n"), { at: id, source, state, report });
}

export async function diff(repl: Repl, args: Arguments): Promise<void> {
  const id = args.step() ?? repl.at ?? repl.workspace.steps().at(-1)?.id;
  args.end();
  if (id === undefined) throw new EsgError("no-steps", "There are no steps yet.");
  const found = await repl.workspace.internal.diffStep(id, repl.signal);
  const lines = found.changes.flatMap((change) => [
    formatChange(change),
    ...(change.alike ? [paint("dim", `  … and ${change.alike} more like it`)] : []),
  ]);
  if (found.omitted > 0) lines.push(paint("dim", `… and ${found.omitted} more`));
  if (found.partial) lines.push(paint("yellow", "The values are very large, so only their first part was compared."));
  repl.say(lines.join("\n") || printableLine(`${id} changed no variable.`), found);
}

function formatChange({ path, before, after }: ValueChange): string {
  const where = printableLine(path, 200);
  const both = before !== undefined && after !== undefined;
  const [old, now] = [before, after].map((text) => text && fit(text, where.length + (after ? 7 : 14), both ? 2 : 1));
  if (old === undefined && now === undefined)
    return `${paint("yellow", "~")} ${where} changed out of sight, as in a closure or a private field`;
  if (old === undefined) return `${paint("green", "+")} ${where} = ${now}`;
  return now === undefined
    ? `${paint("red", "-")} ${where}, which was ${old}`
    : `${paint("yellow", "~")} ${where}: ${old} → ${now}`;
}
