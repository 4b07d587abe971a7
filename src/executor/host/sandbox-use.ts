/** Follows one call of a workspace through all that it sets off, so that the pool knows which sandboxes are in use, and for whom. */
import { AsyncLocalStorage } from "node:async_hooks";

export interface SandboxUse {
  /** The call that this one was made from, as when a tool runs another workspace. */
  readonly outer: SandboxUse | undefined;
  /** The sandboxes that it has used. Each is told when the call ends. */
  readonly sandboxes: Set<{ rest(): void }>;
}

const uses = new AsyncLocalStorage<SandboxUse>();

export const currentUse = (): SandboxUse | undefined => uses.getStore();

/** No sandbox that `task` uses is taken away before it has ended. */
export async function usingSandboxes<T>(task: () => T | Promise<T>): Promise<T> {
  const outer = currentUse();
  // A timer that a call has left behind keeps its context, which must not grow into an endless chain.
  const use: SandboxUse = { outer: outer?.sandboxes.size ? outer : outer?.outer, sandboxes: new Set() };
  try {
    return await uses.run(use, task);
  } finally {
    const used = [...use.sandboxes];
    use.sandboxes.clear();
    for (const sandbox of used) sandbox.rest();
  }
}
