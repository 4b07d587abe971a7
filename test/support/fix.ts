import { type FixOptions, Workspace, type WorkspaceOptions } from "esg";
import { onTestFinished, vi } from "vitest";
import { programOf } from "./cli.ts";
import { type Scripted, startModelServer } from "./model-server.ts";

export { fenced } from "./model-server.ts";

/** No rule mends this: the right method is nothing like `sum`. */
export const SHOP = {
  load: "const rows = [5, 7]",
  total: "const total = rows.addedTogether()",
  label: "const label = `Total ${total}`",
  other: "const count = rows.length",
};
export const MENDED = "const total = rows.reduce((a, b) => a + b)";

export async function useServer(replies: Scripted[]) {
  const server = await startModelServer(replies);
  for (const [name, value] of Object.entries({ ...server.env, ESG_MODEL: "" })) vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await server.close();
  });
  return server;
}

export function useNoModel() {
  vi.stubEnv("OPENAI_API_KEY", "");
  vi.stubEnv("OPENAI_BASE_URL", "");
  onTestFinished(() => void vi.unstubAllEnvs());
}

export async function setUp(
  steps: Record<string, string> | string,
  replies: Scripted[] = [],
  options?: WorkspaceOptions,
) {
  const server = await useServer(replies);
  const workspace = await Workspace.open(options);
  onTestFinished(() => workspace.close());
  await workspace.load(typeof steps === "string" ? steps : programOf(steps));
  await workspace.run();
  const snapshot = async () => ({
    source: workspace.source(),
    status: await workspace.status(),
    variables: await workspace.show(),
  });
  return { workspace, server, snapshot, fix: (given?: FixOptions) => workspace.fix(given) };
}

export const once = { bounds: { attempts: 1 } };
export const outcomes = ({ attempts }) => attempts.map(({ by, outcome }) => `${by} ${outcome}`);
