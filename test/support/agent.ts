import { onTestFinished } from "vitest";
import { Workspace } from "../../src/index.ts";

export async function open(options = {}) {
  const workspace = await Workspace.open(options);
  onTestFinished(() => workspace.close());
  return workspace;
}

/** Replies for `scriptedModel`. */
export const use = (name: string, input: unknown = {}) => ({ toolCalls: [{ name, input }] });
export const add = (id: string, code: string) => use("execute_code", { id, code });

export const ofType = (events, type: string) => events.filter((event) => event.type === type);
export const resultsIn = ({ transcript }) => ofType(transcript, "tool-result").map(({ text }) => text);
