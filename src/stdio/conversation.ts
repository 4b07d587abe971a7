/** What the protocol calls a session: one agent, on one workspace that is opened by the first turn. */
import { randomUUID } from "node:crypto";
import { listConversations } from "../agent/checkpoints.ts";
import { AgentHarness } from "../agent/harness.ts";
import type { AgentOptions, AgentRunOptions, Stage } from "../agent/types.ts";
import { EsgError } from "../model/errors.ts";
import { redact } from "../store/location.ts";
import type { WorkspaceOptions } from "../workspace/types.ts";
import { Workspace } from "../workspace/workspace.ts";
import { NO_TEAM, type Team } from "./definition.ts";
import type { Outcome } from "./turn.ts";

export interface Settings {
  workspace: WorkspaceOptions;
  /** The id of a session that must be in the store. */
  resume?: string;
  /** The id of one that need not be. */
  sessionId?: string;
  model?: string;
  instructions: string[];
  permissionMode?: string;
  maxTurns?: number;
  /** For all the turns of this process together. */
  maxBudgetUsd?: number;
}

/** What `initialize` brings. */
export interface Setup {
  id?: string;
  team: Team;
  instructions: string[];
  /** What was said before the session began. */
  earlier: { role: string; content: string }[];
}

export class Conversation {
  permissionMode: string | undefined;
  readonly #settings: Settings;
  #id: string;
  #setup: Setup = { team: NO_TEAM, instructions: [], earlier: [] };
  #chosenModel: string | undefined;
  #spentUsd = 0;
  /** The client has seen the id in a frame, or is about to. */
  #idFixed: boolean;
  #workspace: Workspace | undefined;
  #harness: AgentHarness | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    const given = settings.resume ?? settings.sessionId;
    this.#id = given ?? randomUUID();
    this.#idFixed = given !== undefined;
    this.permissionMode = settings.permissionMode;
  }

  get id(): string {
    return this.#id;
  }

  get workspaceOptions(): WorkspaceOptions {
    const { workspace } = this.#settings;
    return { ...workspace, name: workspace.name ?? this.#id };
  }

  /** The model and tools that the next turn would have. */
  get plan(): { model: string; tools: string[] } {
    const tools = this.#setup.team.tools({}).map(({ name }) => name);
    return { model: this.#model ?? process.env.ESG_MODEL ?? "", tools };
  }

  initialize(setup: Setup): void {
    if (this.#idFixed && setup.id !== undefined && setup.id !== this.#id) {
      throw new EsgError("bad-request", `This process serves the session ${this.#id}. Start another for a second.`);
    }
    this.#id = setup.id ?? this.#id;
    this.#setup = setup;
    this.#harness?.configure(this.#agentOptions());
  }

  /** Without a model, goes back to the one that the process began with. */
  setModel(model: string | undefined): void {
    this.#chosenModel = model;
    this.#harness?.configure(this.#agentOptions());
  }

  /** An empty text goes on with the last task. */
  async ask(text: string, { signal, onEvent }: AgentRunOptions): Promise<Outcome> {
    this.#idFixed = true;
    const { maxBudgetUsd = Infinity, resume, workspace: options } = this.#settings;
    if (signal?.aborted) return { reason: "interrupted", message: "The turn was interrupted before it began." };
    if (this.#spentUsd >= maxBudgetUsd) {
      const message = `The budget of $${maxBudgetUsd} is spent. Start again with --resume ${this.#id} to go on.`;
      return { reason: "cost-budget", message };
    }
    this.#workspace ??= await Workspace.open(this.workspaceOptions);
    const known = (await listConversations(this.#workspace)).find(({ id }) => id === this.#id);
    if (!known && resume !== undefined) {
      const where = redact(options.store);
      throw new EsgError("unknown-session", `There is no session ${resume} in ${where}. Check --store and --cwd.`);
    }
    const prompt = (known ? text : withEarlier(this.#setup.earlier, text)).trim() || undefined;
    if (!known && !prompt) throw new EsgError("bad-request", "The message is empty, and there is no task to go on with.");

    // The harness counts by task, and a task that goes on has its earlier figures.
    const before = prompt ? undefined : known;
    const agent = this.#agentOptions(before);
    this.#harness ??= new AgentHarness({ ...agent, workspace: this.#workspace, id: this.#id });
    this.#harness.configure(agent);
    const result = await this.#harness.run(prompt, { signal, onEvent });
    const costUsd = result.costUsd === null ? null : result.costUsd - (before?.costUsd ?? 0);
    this.#spentUsd += costUsd ?? 0;
    const since = (figure: "turnCount" | "modelMs" | "inputTokens" | "outputTokens"): number =>
      result[figure] - (before?.[figure] ?? 0);
    return {
      ...result,
      costUsd,
      turnCount: since("turnCount"),
      modelMs: since("modelMs"),
      inputTokens: since("inputTokens"),
      outputTokens: since("outputTokens"),
    };
  }

  async close(): Promise<void> {
    await this.#workspace?.close();
  }

  get #model(): string | undefined {
    return this.#chosenModel ?? this.#settings.model ?? this.#setup.team.model;
  }

  #agentOptions(): AgentOptions {
    const { maxTurns, maxBudgetUsd } = this.#settings;
    const { team, instructions } = this.#setup;
    const maxCostUsd = maxBudgetUsd === undefined ? undefined : maxBudgetUsd - this.#spentUsd;
    const shared = { model: this.#model, maxTurns, maxCostUsd, stages: [this.#planMode] };
    const parts = [...this.#settings.instructions, ...instructions, team.instructions];
    return { ...shared, tools: team.tools(shared), instructions: parts.filter(Boolean).join("\n\n") };
  }
}

function withEarlier(earlier: Setup["earlier"], text: string): string {
  const messages = text.trim() ? [...earlier, { role: "user", content: text }] : [...earlier];
  const last = messages.at(-1)?.role === "user" ? messages.pop()?.content : "";
  if (!last || messages.length === 0) return last ?? "";
  const lines = messages.map((message) => JSON.stringify(message));
  return `The conversation so far, one message a line:\n${lines.join("\n")}\n\nThe user now says:\n${last}`;
}
