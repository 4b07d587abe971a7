/** Runs one broken program through diagnosis and repair. A patch is right if the program then prints what the correct one does. */
import { join } from "node:path";
import { Workspace } from "esg";
import type { BrokenProgram } from "./programs.ts";
import { tools } from "./tools.ts";

/** "partial": a patch was kept, and a step still fails. */
export type Verdict = "right" | "wrong" | "partial" | "none";

export interface Measured {
  name: string;
  /** The fault is above the step that fails. */
  above: boolean;
  fault: string;
  suspects: string[];
  inPrompt: boolean;
  promptChars: number;
  /** The same prompt with the code of every step. */
  wholeChars: number;
  rules: Verdict;
  /** For a program that the rules left broken. */
  model?: { verdict: Verdict; requests: number; costUsd: number | null };
}

type Report = Awaited<ReturnType<Workspace["run"]>>;

const outputOf = (report: Report): string => report.steps.map((step) => step.stdout).join("");

export async function measure(program: BrokenProgram, { withModel = false } = {}): Promise<Measured> {
  const { name, fault, fails } = program;
  const options = { root: join(import.meta.dirname, ".."), tools, limits: { timeoutMs: 3000 } };
  await using workspace = await Workspace.open(options);

  await workspace.load(program.broken);
  const failed = (await workspace.run()).steps.find((step) => step.status === "failed");
  if (failed?.id !== fails) throw new Error(`${name} should fail first in ${fails}, not in ${failed?.id}.`);
  const { suspects } = await workspace.diagnose(fails);
  const { prompt } = await workspace.fix({ showPrompt: true });
  if (!prompt) throw new Error(`${name} has no prompt.`);
  const text = prompt.messages.map((message) => message.content).join("");
  const unsent = workspace.steps().filter((step) => !prompt.steps.includes(step.id));
  const inPrompt = workspace.steps().some((step) => step.id === fault && text.includes(step.source.trim()));

  const byRules = await workspace.fix({ model: false });
  const byModel = withModel && !byRules.ok ? await workspace.fix() : undefined;

  await workspace.load(program.correct);
  const correct = await workspace.run();
  if (!correct.ok || outputOf(correct) === "") throw new Error(`The correct version of ${name} fails, or is silent.`);
  const judge = ({ ok, diff, report }: typeof byRules): Verdict => {
    if (ok) return outputOf(report) === outputOf(correct) ? "right" : "wrong";
    return diff ? "partial" : "none";
  };

  return {
    name,
    above: fault !== fails,
    fault,
    suspects: suspects.map((suspect) => suspect.stepId),
    inPrompt,
    promptChars: text.length,
    wholeChars: text.length + unsent.map(({ id, source }) => `// %% ${id}\n${source}\n`).join("").length,
    rules: judge(byRules),
    model: byModel && {
      verdict: judge(byModel),
      requests: byModel.attempts.filter((attempt) => attempt.by === "model").length,
      costUsd: byModel.usage.costUsd,
    },
  };
}
