/** The command line's words for the next step about a call. */
import { relative } from "node:path";
import type { CallWording } from "../../render/calls.ts";
import { shellWord } from "../../render/text.ts";
import { redact } from "../../store/location.ts";
import { recall, recallLastFile } from "./remembered.ts";
import type { CommandTarget } from "./target.ts";

export interface CommandWording extends CallWording {
  /** Goes on after a decision. */
  run: string;
}

/** With a target, each command carries the options that it needs to reach that workspace from here. */
export function commandWording(target?: CommandTarget): CommandWording {
  const where = target ? selectorOf(target) : "";
  const run = `esg run${runOptionsOf(target, where)}`;
  return {
    approve: (id) => `esg approve ${id}${where}`,
    deny: (id) => `esg deny ${id}${where}`,
    settle: (id, done) => `esg settle ${id} ${done ? "--done [JSON]" : "--not-done"}${where}`,
    again: `${run} --again`,
    replay: (stepId) => `esg replay ${shellWord(stepId)}${where}`,
    list: `esg calls --all${where}`,
    run,
  };
}

function selectorOf({ path, settings }: CommandTarget): string {
  const remembered = path === undefined ? undefined : recall(path)?.settings;
  const options: [flag: string, value: string | false | undefined][] = [
    ["--file", path !== undefined && path !== recallLastFile() && relative(process.cwd(), path)],
    ["--store", settings.store !== remembered?.store && redact(settings.store)],
    ["--name", settings.name !== remembered?.name && settings.name],
  ];
  return options.map(([flag, value]) => (value ? ` ${flag} ${shellWord(value)}` : "")).join("");
}

/** Naming the file to `esg run` drops its remembered options, so they must be given again. */
function runOptionsOf(target: CommandTarget | undefined, where: string): string {
  if (!target || !where.startsWith(" --file")) return where;
  return ` ${shellWord(relative(process.cwd(), target.path as string))} [its options]`;
}
