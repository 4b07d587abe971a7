/** The commands that decide on the calls of a workspace which a server or worker runs. */
import type { CallWording } from "./calls.ts";
import { shellWord } from "./text.ts";

/** `program` is such as "esg" or "esg submit". Each flag with a value is added to every command. */
export function remoteWording(program: string, flags: Record<string, string | undefined>): CallWording {
  const where = Object.entries(flags)
    .map(([flag, value]) => (value === undefined ? "" : ` --${flag} ${shellWord(value)}`))
    .join("");
  return {
    approve: (id) => `${program} approve ${id}${where}`,
    deny: (id) => `${program} deny ${id}${where}`,
    settle: (id, done) => `${program} settle ${id} ${done ? "--done" : "--not-done"}${where}`,
    list: `${program} calls --all${where}`,
  };
}
