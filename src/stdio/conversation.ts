/** What the protocol calls a session: one agent, on one workspace that is opened by the first turn. */
import { randomUUID } from "node:crypto";
import { AgentHarness } from "../agent/harness.ts";
import { readHeader } from "../agent/log.ts";
import { checkConversationId } from "../agent/options.ts";
import { workspaceTools } from "../agent/tools/workspace-tools.ts";
import type { AgentOptions, AgentResult, AgentRunOptions, AgentSummary, Stage } from "../agent/types.ts";
import { createModel } from "../llm/create.ts";
import { DEFAULT_MODEL } from "../llm/settings.ts";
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
  maxTurns: number;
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

const LOOKING_TOOLS = workspaceTools.filter(({ readOnly }) => readOnly);

export class Conversation {
  readonly #settings: Settings;
  #id: string;
  /** Whether the command line or a turn has settled the id. */
  #idFixed: boolean;
  #setup: Setup = { team: NO_TEAM, instructions: [], earlier: [] };
  #permissionMode: string | undefined;
  #chosenModel: string | undefined;
  #resumedModel: string | undefined;
  /** Null once a reply had no price. */
  #spentUsd: number | null = 0;
  /** The harness counts by task. Where this turn goes on with one, these are its figures so far. */
  #carried: AgentSummary | undefined;
  #workspace: Workspace | undefined;
  #harness: AgentHarness | undefined;

  constructor(settings: Settings) {
    const given = settings.resume ?? settings.sessionId;
    if (given !== undefined) checkConversationId(given);
    this.#settings = settings;
    this.#id = given ?? randomUUID();
    this.#idFixed = given !== undefined;
    this.#permissionMode = settings.permissionMode;
  }

  get id(): string {
    return this.#id;
  }

  get workspaceOptions(): WorkspaceOptions {
    const { workspace } = this.#settings;
    return { ...workspace, name: workspace.name ?? this.#id };
  }

  /** The model and tools that the next turn would have. */
  get outlook(): { model: string; tools: string[] } {
    return { model: this.#model, tools: this.#agentOptions().tools?.map(({ name }) => name) ?? [] };
  }

  initialize(setup: Setup): void {
    const { id = this.#id } = setup;
    checkConversationId(id);
    if (this.#idFixed && id !== this.#id) {
      throw new EsgError("bad-request", `This process serves the session ${this.#id}. Start another for a second.`);
    }
    this.#id = id;
    this.#setup = setup;
  }

  /** Without a model, goes back to the one that the process began with. */
  setModel(model: string | undefined): void {
    // Throws for one that cannot be used, so that the request fails and not the turn.
    if (model !== undefined) createModel(model);
    this.#chosenModel = model;
    this.#harness?.configure(this.#agentOptions());
  }

  setPermissionMode(mode: string): void {
    this.#permissionMode = mode;
    this.#harness?.configure(this.#agentOptions());
  }

  /** An empty text goes on with the last task. */
  async ask(text: string, { signal, onEvent }: AgentRunOptions): Promise<Outcome> {
    this.#idFixed = true;
    if (signal?.aborted) return { reason: "interrupted", message: "The turn was interrupted before it began." };
    const overBudget = this.#findBudgetProblem();
    if (overBudget) return { reason: "cost-budget", message: overBudget };

    this.#workspace ??= await Workspace.open(this.workspaceOptions);
    const stored = (await readHeader(this.#workspace, this.#id))?.summary;
    if (!stored && this.#settings.resume !== undefined) {
      const where = redact(this.#settings.workspace.store);
      throw new EsgError("unknown-session", `There is no session ${this.#id} in ${where}. Check --store and --cwd.`);
    }
    const message = stored?.task ? text : withEarlier(this.#setup.earlier, text);
    const prompt = message.trim() ? message : undefined;
    if (!prompt && !stored?.task) {
      throw new EsgError("bad-request", "The message is empty, and there is no task to go on with.");
    }
    this.#carried = prompt ? undefined : stored;
    if (!this.#harness) {
      this.#resumedModel = stored?.config.model;
      this.#harness = new AgentHarness({ workspace: this.#workspace, id: this.#id });
    }
    this.#harness.configure(this.#agentOptions());
    const outcome = since(this.#carried, await this.#harness.run(prompt, { signal, onEvent }));
    this.#spentUsd = this.#spentUsd === null || outcome.costUsd === null ? null : this.#spentUsd + outcome.costUsd;
    return outcome;
  }

  async close(): Promise<void> {
    await this.#workspace?.close();
  }

  get #model(): string {
    const first = this.#settings.model ?? this.#setup.team.model ?? this.#resumedModel;
    return this.#chosenModel ?? first ?? (process.env.ESG_MODEL || DEFAULT_MODEL);
  }

  #findBudgetProblem(): string | undefined {
    const { maxBudgetUsd } = this.#settings;
    if (maxBudgetUsd === undefined || (this.#spentUsd !== null && this.#spentUsd < maxBudgetUsd)) return undefined;
    return this.#spentUsd === null
      ? "The cost of a reply was not known, so --max-budget-usd cannot be kept. Use --max-turns instead."
      : `The budget of $${maxBudgetUsd} is spent. Start again with --resume ${this.#id} to go on.`;
  }

  #agentOptions(): AgentOptions {
    const { maxTurns, maxBudgetUsd } = this.#settings;
    const { team, instructions } = this.#setup;
    const planning = (): boolean => this.#permissionMode === "plan";
    // A specialist that is already at work keeps its list of tools.
    const guard: Stage = {
      beforeTool: (call) =>
        planning() && !LOOKING_TOOLS.some(({ name }) => name === call.name)
          ? "The session is now in plan mode, where nothing may change."
          : undefined,
    };
    const left = maxBudgetUsd === undefined ? undefined : Math.max(0, maxBudgetUsd - (this.#spentUsd ?? 0));
    return {
      model: this.#model,
      instructions: [...this.#settings.instructions, ...instructions, team.instructions].filter(Boolean).join("\n\n"),
      tools: planning() ? LOOKING_TOOLS : team.tools({ model: this.#model, maxTurns, stages: [guard] }),
      maxTurns: maxTurns + (this.#carried?.turnCount ?? 0),
      maxCostUsd: left === undefined ? undefined : left + (this.#carried?.costUsd ?? 0),
    };
  }
}

function since(before: AgentSummary | undefined, result: AgentResult): AgentResult {
  if (!before) return result;
  return {
    ...result,
    turnCount: result.turnCount - before.turnCount,
    modelMs: result.modelMs - before.modelMs,
    inputTokens: result.inputTokens - before.inputTokens,
    outputTokens: result.outputTokens - before.outputTokens,
    costUsd: result.costUsd === null ? null : result.costUsd - (before.costUsd ?? 0),
  };
}

/** The first message of a session. It is empty if the user has said nothing that waits for an answer. */
function withEarlier(earlier: Setup["earlier"], text: string): string {
  const messages = text.trim() ? [...earlier, { role: "user", content: text }] : [...earlier];
  const last = messages.pop();
  if (last?.role !== "user") return "";
  if (messages.length === 0) return last.content;
  const lines = messages.map((message) => JSON.stringify(message));
  return `The conversation so far, one message a line:\n${lines.join("\n")}\n\nThe user now says:\n${last.content}`;
}
