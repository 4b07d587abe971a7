/** Drives the built executable in a folder of its own. */
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { RunReport } from "../../src/core/report.ts";
import { makeProject, type Tree, writeTree } from "./project.ts";

export const executable = join(import.meta.dirname, "../../dist/esg.js");

export const programOf = (steps: Record<string, string>) =>
  Object.entries(steps)
    .map(([id, source]) => `// %% ${id}\n${source}\n`)
    .join("");

export const ranIn = ({ steps }: RunReport) => steps.filter((step) => step.ran).map((step) => step.id);

type Options = { cwd?: string; env?: Record<string, string>; script?: string; input?: string };

export function makeFolder(tree: Tree = {}) {
  const root = makeProject(tree);
  const state = join(root, "../state");
  const inherited = Object.entries(process.env).filter(([name]) => !/^(ESG_|OPENAI_|FORCE_COLOR|NO_COLOR)/.test(name));

  function start(args: string[], { cwd = ".", env, script = executable, input }: Options = {}) {
    const child = spawn(process.execPath, [script, ...args], {
      cwd: join(root, cwd),
      env: { ...Object.fromEntries(inherited), XDG_STATE_HOME: state, ...env },
      stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    });
    child.stdin?.end(input);
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => {
        seen[name] += text;
      });
    }
    const ended = new Promise<{ code: number | null } & typeof seen>((done) => {
      child.on("close", (code) => done({ code, ...seen }));
    });
    onTestFinished(async () => {
      child.kill("SIGKILL");
      await ended;
    });
    return { child, seen, ended };
  }

  const esg = (...args: string[]) => start(args).ended;
  return {
    root,
    state,
    start,
    esg,
    async json(...args: string[]) {
      const { code, stdout, stderr } = await esg(...args, "--json");
      if (![0, 1, 3].includes(code)) throw new Error(`esg ${args.join(" ")} ended with ${code}: ${stderr}`);
      return JSON.parse(stdout);
    },
    write: (files: Tree) => writeTree(root, files),
    read: (path: string) => readFileSync(join(root, path), "utf8"),
  };
}

export const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 40_000, interval: 25 });
