/** `esg run --raw`: the program's own output, and on standard error only what went wrong. */
import type { RunReport } from "../../core/report.ts";
import type { Opened } from "../common/open.ts";
import { note, writeRaw } from "../common/output.ts";
import { formatStep, idWidth, printWarnings, type ReportContext } from "../common/run-report.ts";

/** It comes after the run: until then a step may start again, and what has gone down a pipe cannot be taken back. */
export async function printRaw({ workspace }: Opened, report: RunReport, context: ReportContext): Promise<void> {
  try {
    await workspace.internal.sendRawOutput(writeRaw);
  } finally {
    const notable = report.steps.filter(({ status, calls }) => status !== "ok" || calls?.some((call) => call.outdated));
    for (const step of notable) note(formatStep(step, { ...context, quiet: true }, idWidth(notable)));
    printWarnings(report.warnings);
  }
}
