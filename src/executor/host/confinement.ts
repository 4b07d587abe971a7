/** Chooses the sandbox's walls. The first start tries bubblewrap, and what it shows holds for the rest of the host's life. */
import { closeSync } from "node:fs";
import type { Confinement } from "../../core/confinement.ts";
import { EsgError } from "../../core/errors.ts";
import { findBubblewrap } from "./bubblewrap.ts";
import { giveUpSnapshot, openSnapshot } from "./node-snapshot.ts";
import { SandboxProcess } from "./sandbox-process.ts";
import { findUnsupportedPlatform } from "./unsupported-platform.ts";

type Finding =
  { state: "untried" | "works"; bubblewrap: string } | { state: "unavailable"; bubblewrap?: undefined; reason: string };

let finding: Finding | undefined;

function lookForBubblewrap(): Finding {
  if (process.platform !== "linux")
    return { state: "unavailable", reason: "Only Linux has namespaces. Run esg there, with bubblewrap installed." };
  const bubblewrap = findBubblewrap();
  if (bubblewrap) return { state: "untried", bubblewrap };
  const reason =
    'bubblewrap (bwrap) is not on the PATH. Install the package "bubblewrap", as with "sudo apt-get install bubblewrap".';
  return { state: "unavailable", reason };
}

/**
 * Resolves once the process is ready, or has been killed. `onSpawn` is given each attempt, so that it can be killed meanwhile.
 * Invariant: once bubblewrap has worked, no process starts without it. A later failure is an error.
 */
export async function startSandboxProcess(
  env: Readonly<Record<string, string>>,
  onSpawn?: (process: SandboxProcess) => void,
): Promise<SandboxProcess> {
  finding ??= lookForBubblewrap();
  const snapshot = await openSnapshot();
  const { bubblewrap } = finding;
  const attempt = (from?: number): SandboxProcess => {
    try {
      const sandbox = new SandboxProcess(env, bubblewrap, from);
      onSpawn?.(sandbox);
      return sandbox;
    } finally {
      if (from !== undefined) closeSync(from);
    }
  };
  let started = attempt(snapshot);
  let outcome = await started.ready;
  // A fault of the snapshot must not be taken for one of bubblewrap, which would weaken the walls.
  if (snapshot !== undefined && outcome.type === "failed" && !outcome.detail.startsWith("bwrap:")) {
    started = attempt();
    outcome = await started.ready;
    if (outcome.type === "ready") giveUpSnapshot();
  }
  if (outcome.type === "ready" && bubblewrap) finding = { state: "works", bubblewrap };
  if (outcome.type !== "failed") return started;
  if (!bubblewrap || finding.state === "works") {
    throw (
      findUnsupportedPlatform(outcome.detail) ??
      new EsgError("sandbox-failed", `The sandbox process could not start: ${outcome.detail}`)
    );
  }
  const reason =
    `${bubblewrap} could not start the sandbox (${outcome.detail.split("\n")[0]}). Allow user namespaces: ` +
    "see the sysctl user.max_user_namespaces, AppArmor's profile for bwrap, or the container's seccomp profile.";
  finding = { state: "unavailable", reason };
  return startSandboxProcess(env, onSpawn);
}

/** Two first starts at once may have found different things. */
export const isConfinedAsFound = ({ bubblewrap }: SandboxProcess): boolean => bubblewrap === finding?.bubblewrap;

/** If bubblewrap is there but has not been tried, this starts a sandbox and ends it. */
export async function findConfinement(): Promise<Confinement> {
  finding ??= lookForBubblewrap();
  while (finding.state === "untried") await (await startSandboxProcess({})).kill();
  return finding.state === "unavailable" ? { level: "permissions", reason: finding.reason } : { level: "namespaces" };
}

export async function checkNamespaces(): Promise<void> {
  const { level, reason } = await findConfinement();
  if (level === "namespaces") return;
  throw new EsgError(
    "weak-confinement",
    `The sandbox cannot be confined by namespaces, which --require-confinement (requireConfinement) asks for. ${reason}`,
  );
}
