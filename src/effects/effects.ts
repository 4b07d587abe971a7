import { EsgError } from "../core/errors.ts";
import type { Approver, LedgerCall, Settlement, StepCall } from "../core/ledger.ts";
import type { Step } from "../core/step.ts";
import type { Store } from "../store/store.ts";
import type { EffectsContext } from "./context.ts";
import { describeMatchingTools, describeWorld } from "./describe.ts";
import { ProcessFacts, type ProgramSetting } from "./facts.ts";
import { checkNetEffects, type NetEffects } from "./fetch/effects.ts";
import { WorkspaceFiles } from "./files/files.ts";
import { blobsOfFileChanges } from "./files/pass.ts";
import { AccessPolicy, type Grants } from "./grants.ts";
import { approveCall, denyCall, findCall, ledgerCallOf, type ProgramTest, settleCall } from "./ledger/decisions.ts";
import { Ledger } from "./ledger/ledger.ts";
import { migrateJournals } from "./ledger/migration.ts";
import { listTapedCalls } from "./ledger/taped-calls.ts";
import { EffectsPass } from "./pass.ts";
import { learnResultTypes } from "./result-types.ts";
import { RunState } from "./run.ts";
import { type Secrets, SecretVault } from "./secrets/secrets.ts";
import { checkTools, type Tools } from "./tools/definition.ts";
import type { ForkTurn, ModuleSource, Pass, PassOptions, Tape, TrialGate } from "./types.ts";
import { durableBatch, WriteBuffer } from "./write-buffer.ts";

export type { NetEffects } from "./fetch/effects.ts";
export type { Grants } from "./grants.ts";
export type { Secret, Secrets } from "./secrets/secrets.ts";
export type { Tool, ToolContext, Tools } from "./tools/definition.ts";

export interface EffectsOptions extends ProgramSetting {
  root: string;
  tools?: Tools;
  allow?: Grants;
  netEffects?: NetEffects;
  secrets?: Secrets;
  approve?: Approver;
  /** Files and folders that no grant opens, such as a store kept outside `.esg`. */
  hidden?: readonly string[];
  /** How many tool calls and requests one step may make. */
  toolCalls: number;
  timeoutMs: number;
  modules: ModuleSource;
  /** The stored program, by which the calls of an older store are put in order. */
  program: readonly Step[];
}

/** By step key: the tape of the last result of each step in the program. */
export type ProgramTapes = ReadonlyMap<string, Tape | undefined>;

export type CallDecision =
  { type: "approve" } | { type: "deny"; reason?: string } | { type: "settle"; settlement: Settlement };

/** The outside world of one workspace: its grants, tools, files and ledger. */
export class Effects {
  readonly #context: EffectsContext;
  readonly #options: Pick<EffectsOptions, "allow" | "approve">;
  /** Set in a fork, where every pass is a trial. */
  readonly #forkGate: TrialGate | undefined;
  #forkRun: string | undefined;
  #hasRecovered = false;
  #watched: ReadonlySet<string> = new Set();

  static async open(store: Store, options: EffectsOptions): Promise<Effects> {
    const { root, allow, hidden, toolCalls: callLimit, timeoutMs: checkMs, modules } = options;
    const access = new AccessPolicy(root, allow, hidden);
    const tools = checkTools(options.tools);
    const effectOf = checkNetEffects(options.netEffects);
    const secrets = new SecretVault(options.secrets);
    const facts = new ProcessFacts(access, options, secrets);
    const buffer = new WriteBuffer(store);
    const ledger = await Ledger.open(buffer);
    await migrateJournals(ledger, options.program);
    const files = new WorkspaceFiles(buffer, access);
    return new Effects(
      { ledger, access, tools, effectOf, secrets, modules, facts, files, callLimit, checkMs },
      options,
      undefined,
    );
  }

  private constructor(
    context: EffectsContext,
    options: Pick<EffectsOptions, "allow" | "approve">,
    forkGate: TrialGate | undefined,
  ) {
    this.#context = context;
    this.#options = options;
    this.#forkGate = forkGate;
  }

  /** The outside world is not forked: a fork uses the same ledger, and writes no file. */
  fork(modules: ModuleSource, gate: TrialGate, forkTurn: ForkTurn): Effects {
    const inherited = this.#forkGate;
    const both: TrialGate = async (call) => ((await inherited?.(call)) ?? true) && Boolean(await gate(call));
    const fork = new Effects({ ...this.#context, modules, forkTurn }, this.#options, both);
    fork.#forkRun = this.#forkRun;
    return fork;
  }

  /** Puts right the files that a tool was using when the process was killed. */
  async recover(): Promise<void> {
    if (!this.#hasRecovered && !this.#forkGate) await this.#context.files.recover();
    this.#hasRecovered = true;
  }

  /** Begins a run of a job that recurs, or resumes it. It lasts until another is begun. */
  async beginRun(runId: string): Promise<void> {
    if (typeof runId !== "string" || runId === "" || runId.length > 200)
      throw new EsgError("bad-option", 'runId must be a text of 1 to 200 characters, such as "2026-01-31".');
    if (this.#forkGate) this.#forkRun = runId;
    else this.#context.ledger.setRun(runId);
    await this.#context.ledger.buffer.commit();
  }

  pass(options: PassOptions): Pass {
    const isFork = this.#forkGate !== undefined && !options.trial;
    const run = new RunState({
      ...options,
      isFork,
      trial: isFork ? { approve: this.#forkGate } : options.trial,
      approve: options.approve ?? this.#options.approve,
      runId: this.#forkRun ?? this.#context.ledger.run,
    });
    return new EffectsPass(this.#context, run, (pass) => {
      if (!run.settings.trial) this.#watched = pass.files.watched;
    });
  }

  /** Oldest first. */
  async calls(tapes: ProgramTapes): Promise<LedgerCall[]> {
    const { ledger } = this.#context;
    await ledger.load();
    const isInProgram = programTestOf(tapes);
    const records = [...ledger.index.records.values()].sort((a, b) => a.time - b.time || a.place - b.place);
    return records.map((record) => ledgerCallOf(record, isInProgram));
  }

  async decide(id: string, decision: CallDecision, tapes: ProgramTapes): Promise<LedgerCall> {
    const { ledger } = this.#context;
    await ledger.load();
    const record = findCall(ledger, id);
    const isInProgram = programTestOf(tapes);
    if (decision.type === "approve") approveCall(ledger, record, isInProgram);
    else if (decision.type === "deny") denyCall(ledger, record, decision.reason);
    else settleCall(ledger, record, decision.settlement, isInProgram);
    await ledger.buffer.commit(durableBatch());
    return ledgerCallOf(record, isInProgram);
  }

  /**
   * The calls on a tape that a pass has already checked or made. With `asMade`, each is shown as its execution met it.
   * Otherwise none counts as made now.
   */
  callsOf(tape: Tape | undefined, asMade: boolean): StepCall[] {
    return listTapedCalls(this.#context.ledger, tape, asMade);
  }

  /** Makes the recorded reads of a tool's resource, or of a URL's origin, stale. */
  async invalidate(resource: string): Promise<void> {
    if (typeof resource !== "string") {
      throw new EsgError(
        "bad-resource",
        'Name what has changed: a tool\'s resource ("tools" if it names none), or a URL.',
      );
    }
    const origins = /^https?:\/\//i.test(resource) ? [resource] : [`http://${resource}`, `https://${resource}`];
    const names = new Set([resource]);
    for (const text of origins) {
      const url = URL.parse(text);
      if (url && (text === resource || this.#context.access.canFetch(url))) names.add(url.origin);
    }
    const { ledger } = this.#context;
    await ledger.load();
    for (const name of names) ledger.invalidate(name);
    await ledger.buffer.commit();
  }

  /** What a step would be told of its process now. */
  answerFact(name: string): string {
    return this.#context.facts.answer(name);
  }

  /** Prompt text: the tools, with their types, and the grants. Where they are too many, those that `code` uses. */
  describe(code?: string): string {
    const { tools, secrets } = this.#context;
    return [describeWorld(tools, this.#options.allow ?? {}, code), ...secrets.describe()].join("\n");
  }

  /** Brings the result types that `describe` shows up to date with the ledger. */
  learnResultTypes(): Promise<void> {
    return learnResultTypes(this.#context.ledger, this.#context.tools);
  }

  /** Prompt text: the full signatures of the tools that fit the query. */
  async searchTools(query: string): Promise<string> {
    if (typeof query !== "string") throw new EsgError("bad-option", 'The query must be a text, such as "list issues".');
    await this.learnResultTypes();
    return query.trim() === "" ? this.describe() : describeMatchingTools(this.#context.tools, query);
  }

  /** The files and folders that the last pass depended on. Some may not exist. */
  watchedPaths(): string[] {
    return [...new Set([...this.#watched, ...this.#context.modules.paths()])];
  }

  /** The blobs that the ledger and the originals of files need. Those of tapes are given by `blobsOfTape`. */
  async blobsInUse(): Promise<Set<string>> {
    const { ledger, files } = this.#context;
    await ledger.load();
    const hashes = new Set(ledger.buffer.unsavedBlobs());
    for (const { answer, caught, changes } of ledger.index.records.values())
      for (const hash of [answer, caught?.answer, ...(changes ? blobsOfFileChanges(changes) : [])])
        if (hash) hashes.add(hash);
    await files.addBlobsTo(hashes);
    return hashes;
  }

  /** Forgets the reads of all other steps, unless one of `tapes` has them, but never a write. Call it before `blobsInUse`. */
  async prune(liveStepKeys: Iterable<string>, tapes: Iterable<Tape | undefined>): Promise<void> {
    const { ledger } = this.#context;
    await ledger.prune(new Set(liveStepKeys), idsOn(tapes));
    await ledger.buffer.commit();
  }
}

function idsOn(tapes: Iterable<Tape | undefined>): Set<string> {
  const ids = new Set<string>();
  for (const tape of tapes) {
    for (const { basis } of tape?.calls ?? []) {
      if (basis.type === "call") ids.add(basis.id);
      else if (basis.type === "held" && basis.call) ids.add(basis.call.id);
    }
  }
  return ids;
}

/** A crash leaves no tape, so a call that was under way counts as its step's. So does one from before an upgrade. */
function programTestOf(tapes: ProgramTapes): ProgramTest {
  const ids = idsOn(tapes.values());
  return ({ id, stepKey, state, answer, former }) =>
    ids.has(id) || (tapes.has(stepKey) && (former === true || (state === "unknown" && answer === undefined)));
}
