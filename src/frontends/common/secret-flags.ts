import { EsgError } from "../../core/errors.ts";
import { type Secrets, UNSET_SECRET } from "../../effects/secrets/secrets.ts";

/**
 * Each entry is "KEY=HOST", and the value is that of the variable KEY. `given` are those on this command line.
 * One that is only remembered may be unset, so that a call can be approved from another terminal.
 */
export function readSecrets(entries: readonly string[], given: readonly string[] = []): Secrets {
  const secrets = new Map<string, { value: string; hosts: string[] }>();
  for (const entry of entries) {
    // No message quotes the entry, in which the value may have been put by mistake.
    const [, name, host] = /^\s*([A-Za-z_]\w*)\s*=\s*(\S.*?)\s*$/.exec(entry) ?? [];
    const value = name && process.env[name]?.trim();
    if (!name || !host || host === value)
      throw new EsgError(
        "bad-secret",
        "Write --secret KEY=HOST, as in API_KEY=api.example.com, with the value in the variable KEY.",
      );
    if (!value && given.includes(entry))
      throw new EsgError(
        "bad-secret",
        `--secret takes its value from the variable ${name}, which is not set. Export it first.`,
      );
    secrets.set(name, { value: value || UNSET_SECRET, hosts: [...(secrets.get(name)?.hosts ?? []), host] });
  }
  return Object.fromEntries(secrets);
}
