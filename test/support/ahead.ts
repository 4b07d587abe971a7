import { onTestFinished } from "vitest";
import type { RunOptions, WorkspaceOptions } from "../../src/engine/types.ts";
import { Workspace } from "../../src/workspace/workspace.ts";

export const textOf = (steps: Record<string, string>): string =>
  Object.entries(steps)
    .map(([id, source]) => `// %% ${id}\n${source}\n`)
    .join("");

/** Tools that log each call. `meet({ id, of })` answers only once `of` calls have come, which proves that they overlap. */
export function makeService() {
  const log: string[] = [];
  const arrivals: (() => void)[] = [];
  let value = 0;
  const logged = (name: string, effect: string, run: (args) => unknown, more = {}) => ({
    effect,
    ...more,
    run(args) {
      log.push(args === undefined ? name : `${name} ${args.id ?? args}`);
      return run(args);
    },
  });
  const meet = ({ id, of, ms }) =>
    new Promise((resolve) => {
      if (arrivals.push(() => (ms ? setTimeout(resolve, ms, id) : resolve(id))) >= of)
        for (const go of arrivals.splice(0)) go();
    });
  const tools = {
    meet: logged("meet", "read", meet),
    meetPure: logged("meetPure", "pure", meet),
    meetAction: logged("meetAction", "action", meet),
    get: logged("get", "read", (args) => args ?? value),
    think: logged("think", "pure", (args) => args),
    set: logged("set", "action", (args) => (value = args)),
    put: logged("put", "write", (args) => (value = args)),
    ask: logged("ask", "read", (args) => args, { approval: true }),
    hang: logged("hang", "read", () => new Promise(() => {})),
  } as NonNullable<WorkspaceOptions["tools"]>;
  return { tools, log };
}

/** Even tiny steps run ahead in it, as far as they can before the step above them starts. */
export async function openEager(steps: Record<string, string>, options: WorkspaceOptions = {}, isEager = true) {
  const service = makeService();
  const limits = { jobs: 3, timeoutMs: 40_000, ...options.limits };
  const workspace = await Workspace.open({ ...options, tools: { ...service.tools, ...options.tools }, limits });
  onTestFinished(() => workspace.close());
  if (isEager) workspace.internal.runAheadEagerly();
  await workspace.load(textOf(steps));
  const ahead = new Set<string>();
  const events: string[] = [];
  const listeners: RunOptions = {
    onAhead: (ids) => {
      for (const id of ids) ahead.add(id);
    },
    onEvent: (event) =>
      events.push(`${event.type} ${event.id}${event.type === "output" ? ` ${event.text.trim()}` : ""}`),
  };
  const run = (more: RunOptions = {}) => workspace.run({ ...listeners, ...more });
  return { workspace, run, ahead, events, log: service.log };
}
