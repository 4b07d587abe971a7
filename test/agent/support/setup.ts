import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { Workspace } from "../../../src/index.ts";

export const repository = join(import.meta.dirname, "../../..");

export async function open(options = {}) {
  const workspace = await Workspace.open(options);
  onTestFinished(() => workspace.close());
  return workspace;
}

export function makeFolder(files: Record<string, string> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "esg-agent-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

/** Node, with none of this process's keys or settings. */
export function node(args: string[], cwd: string, env = {}) {
  const child = spawn(process.execPath, args, { cwd, env: { XDG_STATE_HOME: join(cwd, ".state"), ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return Object.assign(
    ended.then(([stdout, stderr, [code, signal]]) => ({ stdout, stderr, code, signal })),
    { child },
  );
}

export const esg = (args: string[], cwd: string, env = {}) => node([join(repository, "dist/esg.js"), ...args], cwd, env);

/** Replies for `scriptedModel`. */
export const use = (name: string, input: unknown = {}) => ({ toolCalls: [{ name, input }] });
export const add = (id: string, code: string) => use("execute_code", { id, code });

export const ofType = (events, type: string) => events.filter((event) => event.type === type);
export const resultsIn = ({ transcript }) => ofType(transcript, "tool-result").map(({ text }) => text);
