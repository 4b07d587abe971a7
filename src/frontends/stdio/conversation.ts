/** What the protocol calls a session: one agent, on one workspace that is opened by the first turn. */
import { randomUUID } from "node:crypto";
import { addAbortListener } from "node:events";
import { AgentHarness } from "../../agent/harness.ts";
import { readHeader } from "../../agent/log.ts";
import { checkConversationId } from "../../agent/options.ts";
import type { AgentOptions, AgentResult, AgentRunOptions, AgentSummary } from "../../agent/types.ts";
import { EsgError, messageOf } from "../../core/errors.ts";
import type { WorkspaceOptions } from "../../engine/types.ts";
import { createModel } from "../../llm/create.ts";
import { DEFAULT_MODEL } from "../../llm/settings.ts";
import { Workspace } from "../../workspace/workspace.ts";
import { NO_TEAM, type Team } from "./definition.ts";
import type { TurnSetup } from "./frames.ts";
import type { ClientHook } from "./hooks.ts";
import { Permissions } from "./permissions.ts";
import type { ClientRequests } from "./requests.ts";
import type { PermissionMode, Restrictions } from "./restrictions.ts";
import { markLatest, type SessionChoice, unknownSession } from "./sessions.ts";
import type { TurnOutcome, TurnTotals } from "./turn.ts";
import { totalsOf } from "./usage.ts";

export interface StdioSettings extends SessionChoice {
  workspace: WorkspaceOptions;
  model?: string;
  effort?: string;
  instructions: string[];
  restrictions: Restrictions;
  maxTurns: number;
  /** For all the turns of this process together. */
  maxBudgetUsd?: number;
}

/** What `initialize` brings. */
export interface SessionSetup {
  id?: string;
  team: Team;
  hooks: ClientHook[];
  instructions: string[];
  /** What was said before the session began. */
  earlier: { role: string; content: string }[];
}

export class StdioConversation {
  readonly #settings: StdioSettings;
  #id: string;
  /** Whether the command line or a turn has settled the id. */
  #idFixed: boolean;
  #setup: SessionSetup = { team: NO_TEAM, hooks: [], instructions: [], earlier: [] };
  readonly #permissions: Permissions;
  readonly #note: (text: string) => void;
  /** Why no turn may run. */
  #refusal: string | undefined;
  #totals = totalsOf([]);
  /** Aborts when the running turn is interrupted or over, and so withdraws its questions. */
  #turn = new AbortController();
  #chosenModel: string | undefined;
  #resumedModel: string | undefined;
  /** Null once a reply had no price. */
  #spentUsd: number | null = 0;
  /** The harness counts usage per task. If this turn continues a task, these are the task's totals before the turn. */
  #carried: AgentSummary | undefined;
  #workspace: Workspace | undefined;
  #harness: AgentHarness | undefined;

  constructor(settings: StdioSettings, { requests, note }: { requests: ClientRequests; note(text: string): void }) {
    const given = settings.resume ?? settings.sessionId;
    if (given !== undefined) checkConversationId(given);
    this.#settings = settings;
    this.#id = given ?? randomUUID();
    this.#idFixed = given !== undefined;
    this.#note = note;
    this.#permissions = new Permissions({
      restrictions: settings.restrictions,
      requests,
      note,
      sessionId: () => this.#id,
      interrupt: () => this.#turn.abort(),
    });
  }

  get id(): string {
    return this.#id;
  }

  get workspaceOptions(): WorkspaceOptions {
    const { workspace } = this.#settings;
    return { ...workspace, name: workspace.name ?? this.#id };
  }

  /** The settings that the next turn would run with, for its `system` frame. */
  get turnSetup(): TurnSetup {
    const tools = this.#agentOptions().tools?.map(({ name }) => name) ?? [];
    return { model: this.#model, effort: this.#settings.effort, tools, permissionMode: this.#permissions.mode };
  }

  /** The session's totals, and the calls denied since this was last asked. */
  takeAccount(): TurnTotals {
    return { ...this.#totals, permission_denials: this.#permissions.takeDenials() };
  }

  /** Makes every turn fail with this cause, until an `initialize` succeeds. */
  refuseTurns(cause: unknown): void {
    this.#refusal = messageOf(cause);
    this.#turn.abort();
  }

  initialize(setup: SessionSetup): void {
    const { id = this.#id } = setup;
    checkConversationId(id);
    if (this.#idFixed && id !== this.#id) {
      throw new EsgError("bad-request", `This process serves the session ${this.#id}. Start another for a second.`);
    }
    this.#id = id;
    this.#setup = setup;
    this.#permissions.hooks = setup.hooks;
    this.#refusal = undefined;
  }

  /** Without a model, goes back to the one that the process began with. */
  setModel(model: string | undefined): void {
    // Throws for one that cannot be used, so that the request fails and not the turn.
    if (model !== undefined) createModel(model);
    this.#chosenModel = model;
    this.#harness?.configure(this.#agentOptions());
  }

  setPermissionMode(mode: PermissionMode): void {
    this.#permissions.mode = mode;
    this.#harness?.configure(this.#agentOptions());
  }

  /** An empty text goes on with the last task. */
  async ask(text: string, { signal, onEvent }: AgentRunOptions): Promise<TurnOutcome> {
    this.#idFixed = true;
    if (signal?.aborted) return { reason: "interrupted", message: "The turn was interrupted before it began." };
    if (this.#refusal !== undefined) return { reason: "error", message: this.#refusal };
    this.#turn = new AbortController();
    using _ = signal && addAbortListener(signal, () => this.#turn.abort());
    try {
      const outcome = await this.#play(text, { signal: this.#turn.signal, onEvent });
      // A workspace has one writer, and the person who decides must be able to open it.
      if (outcome.reason === "held") await this.close();
      return outcome;
    } finally {
      this.#turn.abort();
    }
  }

  async close(): Promise<void> {
    const workspace = this.#workspace;
    this.#workspace = this.#harness = undefined;
    await workspace?.close();
  }

  async #play(text: string, options: AgentRunOptions): Promise<TurnOutcome> {
    const overBudget = this.#findBudgetProblem();
    if (overBudget) return { reason: "cost-budget", message: overBudget };

    this.#workspace ??= await Workspace.open(this.workspaceOptions);
    const stored = (await readHeader(this.#workspace, this.#id))?.summary;
    if (!stored && this.#settings.resume !== undefined) throw unknownSession(this.#id, this.#settings.workspace);
    const message = stored?.task ? text : withEarlier(this.#setup.earlier, text);
    const prompt = message.trim() ? message : undefined;
    if (!prompt && !stored?.task) {
      throw new EsgError("bad-request", "The message is empty, and there is no task to go on with.");
    }
    this.#carried = prompt ? undefined : stored;
    if (!this.#harness) {
      this.#resumedModel ??= stored?.config.model;
      this.#harness = new AgentHarness({ workspace: this.#workspace, id: this.#id });
    }
    this.#harness.configure(this.#agentOptions());
    await markLatest(this.#id, this.#settings.workspace).catch((error) =>
      this.#note(`--continue may not find this session: ${messageOf(error)}`),
    );
    const outcome = since(this.#carried, await this.#harness.run(prompt, options));
    this.#totals = totalsOf(outcome.transcript);
    this.#spentUsd = this.#spentUsd === null || outcome.costUsd === null ? null : this.#spentUsd + outcome.costUsd;
    return outcome;
  }

  get #model(): string {
    const first = this.#settings.model ?? this.#setup.team.model ?? this.#resumedModel;
    return this.#chosenModel ?? first ?? (process.env.ESG_MODEL || DEFAULT_MODEL);
  }

  #findBudgetProblem(): string | undefined {
    const { maxBudgetUsd } = this.#settings;
    if (maxBudgetUsd === undefined || (this.#spentUsd !== null && this.#spentUsd < maxBudgetUsd)) return undefined;
    return this.#spentUsd === null
      ? "The cost of a reply was not known, so --max-budget-usd cannot be kept. Give its price in ESG_PRICE, or use --max-turns."
      : `The budget of $${maxBudgetUsd} is spent. Start again with --resume ${this.#id} to go on.`;
  }

  #agentOptions(): AgentOptions {
    const { effort, maxTurns, maxBudgetUsd } = this.#settings;
    const { team, instructions } = this.#setup;
    const left = maxBudgetUsd === undefined ? undefined : Math.max(0, maxBudgetUsd - (this.#spentUsd ?? 0));
    return {
      model: this.#model,
      effort,
      approve: (call) => this.#permissions.approve(call, this.#turn.signal),
      instructions: [...this.#settings.instructions, ...instructions, team.instructions].filter(Boolean).join("\n\n"),
      tools: team.tools({ model: this.#model, effort, maxTurns }, (tools) => this.#permissions.guard(tools)),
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
    costUsd: result.costUsd === null ? null : result.costUsd - (before.costUsd ?? 0),
  };
}

/** The first message of a session. It is empty if the user has said nothing that waits for an answer. */
function withEarlier(earlier: SessionSetup["earlier"], text: string): string {
  const messages = text.trim() ? [...earlier, { role: "user", content: text }] : [...earlier];
  const last = messages.pop();
  if (last?.role !== "user") return "";
  if (messages.length === 0) return last.content;
  const lines = messages.map((message) => JSON.stringify(message));
  return `The conversation so far, one message a line:\n${lines.join("\n")}\n\nThe user now says:\n${last.content}`;
}
