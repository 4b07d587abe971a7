import { RULES } from "../../workspace/describe.ts";

/** Claude Code, for one, cuts a server's instructions here. */
const KEPT_BYTES = 2_048;

const IF_CUT =
  "These instructions may be cut short. search_tools with an empty query lists the tools and grants that steps have, " +
  "and with words gives the full signatures that match.";

/** `world` is the tools and grants. */
export function instructionsOf(world: string): string {
  const whole = `${RULES}\n\n${world}`;
  return Buffer.byteLength(whole) <= KEPT_BYTES ? whole : `${IF_CUT}\n\n${whole}`;
}
