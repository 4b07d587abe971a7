import type { Command } from "commander";
import { EsgError } from "../../../core/errors.ts";
import type { Diagnosis } from "../../../feedback/types.ts";
import type { Program } from "../../../program/program.ts";
import { codeFrame } from "../../../render/code-frame.ts";
import { paint } from "../../../render/paint.ts";
import { printableLine } from "../../../render/text.ts";
import { interruptSignal } from "../../common/interrupt.ts";
import { addCommonOptions, type CommonOptions } from "../../common/options.ts";
import { print, printJson } from "../../common/output.ts";

export function register(program: Command): void {
  const command = program
    .command("diagnose")
    .description("explain a failure, and name the steps that may be at fault")
    .argument("[step]", "the step's id (default: the first that fails)");
  addCommonOptions(command, { omit: ["force"] }).action(async (step: string | undefined, flags: CommonOptions) => {
    await using opened = await (await import("../../common/open.ts")).openExisting(flags);
    try {
      const diagnosis = await opened.workspace.diagnose(step, { signal: interruptSignal() });
      process.exitCode = diagnosis.kind === "held" ? 3 : 1;
      if (flags.json) printJson(diagnosis);
      else if (diagnosis.kind === "held") {
        const undecided = await (await import("../../common/deciding.ts")).formatUndecided(
          opened.workspace,
          opened.wording(),
        );
        const reason = diagnosis.error.code !== "after-failure" && undecided;
        print(paint("yellow", printableLine(`${diagnosis.stepId} waits, and is not broken.`)));
        print(reason || printableLine(diagnosis.issue));
      } else print(formatDiagnosis(diagnosis, await opened.program(), opened.label));
    } catch (error) {
      if (!(error instanceof EsgError && error.code === "no-failure")) throw error;
      if (flags.json) printJson(null);
      else print(printableLine(error.message));
    }
  });
}

function formatDiagnosis(diagnosis: Diagnosis, program: Program, label: string | undefined): string {
  const { stepId, kind, issue, place, values, assertion, suspects, blockedSteps } = diagnosis;
  const section = (title: string, lines: string[]): string | undefined =>
    lines.length > 0
      ? [paint("bold", title), ...lines.map((line) => `  ${printableLine(line)}`)].join("\n")
      : undefined;
  const valueLines = values.flatMap(({ expression, path, shape, sample, madeBy, changedBy }) => {
    const origin = [
      path && `is ${path}`,
      madeBy && `made by ${madeBy}`,
      changedBy.length > 0 && `changed by ${changedBy.join(", ")}`,
    ].filter(Boolean);
    const head = `${expression}: ${shape}${origin.length > 0 ? ` (${origin.join("; ")})` : ""}`;
    return sample === undefined || sample === shape ? [head] : [head, `  ${sample}`];
  });
  return [
    `${paint("red", printableLine(`${stepId} fails (${kind})`))}\n${printableLine(issue)}`,
    place && codeFrame(program, place.stepId, place, label),
    section("Assertion", assertion ? [`expected: ${assertion.expected}`, `actual:   ${assertion.actual}`] : []),
    section("Values", valueLines),
    section(
      "Suspects",
      suspects.map((suspect, at) => `${at + 1}. ${suspect.stepId} ${suspect.reason}`),
    ),
    section("Blocked", blockedSteps.length > 0 ? [blockedSteps.join(", ")] : []),
  ]
    .filter(Boolean)
    .join("\n\n");
}
