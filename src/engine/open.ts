/** Checks a workspace's options, opens its store, and builds the parts that a session works with. */

import { resolve } from "node:path";
import { Effects } from "../effects/effects.ts";
import { AccessPolicy } from "../effects/grants.ts";
import type { TrialGate } from "../effects/types.ts";
import { Results } from "../esg/results.ts";
import { readEnvironment } from "../executor/host/environment.ts";
import { Modules } from "../modules/modules.ts";
import { parseLocation } from "../store/location.ts";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { Family } from "./family.ts";
import { checkOptions } from "./options.ts";
import { Parallelism } from "./parallelism.ts";
import { Revisions } from "./revisions.ts";
import { Runner } from "./runner.ts";
import type { WorkspaceOptions } from "./types.ts";
import type { Engine } from "./walk.ts";

export interface OpenedEngine {
  /** The given options, with `root` as an absolute path. */
  options: WorkspaceOptions;
  engine: Engine;
  modules: Modules;
  revisions: Revisions;
  family: Family;
  /** Makes a runner with a sandbox of its own, under the same limits. */
  newRunner(): Runner;
}

/** What a fork takes from its parent: the effects whose ledger it shares, and the check on its outside calls. */
export interface ForkOrigin {
  from: Effects;
  gate: TrialGate;
  family: Family;
}

/** If `store` is given, it is used instead of the one that the options name. */
export async function openEngine(given: WorkspaceOptions, store?: Store, forked?: ForkOrigin): Promise<OpenedEngine> {
  const { toolCalls, jobs, ...limits } = checkOptions(given);
  if (given.requireConfinement === "namespaces")
    await (await import("../executor/host/confinement.ts")).checkNamespaces();
  const options = { ...given, root: resolve(given.root ?? ".") };
  const { root, tools, allow, netEffects, approve, name, waitMs } = options;
  const location = parseLocation(options.store);
  const hidden = location.kind === "sqlite" ? [resolve(location.path)] : [];
  const access = new AccessPolicy(root, allow ?? {}, hidden);
  const modules = new Modules({ root, canRead: (path) => access.canRead(path) });
  const { variables, fingerprint } = readEnvironment();
  const conditions = { ...limits, environment: fingerprint };
  const opened = store ?? (await openStore(options.store, { name, waitMs }));
  try {
    const revisions = await Revisions.open(opened);
    const effectsOptions = {
      root,
      tools,
      allow,
      netEffects,
      secrets: options.secrets,
      approve,
      hidden,
      toolCalls,
      modules,
      file: options.file,
      args: options.args,
      timeoutMs: limits.timeoutMs,
    };
    const family = forked?.family ?? new Family(jobs);
    const effects =
      forked?.from.fork(modules, forked.gate, family.turnOf(opened)) ??
      (await Effects.open(opened, { ...effectsOptions, program: revisions.program.steps }));
    // A store that is handed in may be a scratch copy, for which nothing on disk may change.
    if (!store) await effects.recover();
    const newRunner = (from = opened): Runner => new Runner(from, conditions, variables);
    const results = await Results.open(opened);
    const parallelism = new Parallelism({ jobs, cores: family.cores, isFork: !!forked, store: opened, newRunner });
    const engine = { store: opened, effects, results, runner: newRunner(), conditions, parallelism };
    return { options, engine, modules, revisions, family, newRunner };
  } catch (error) {
    await opened.close();
    throw error;
  }
}
