#!/usr/bin/env node
/** The `esg-stdio` executable. Its clients start it with no subcommand, so it cannot be one of `esg`. */
import { once } from "node:events";
import { printableLine } from "../../render/text.ts";
import { execute } from "../common/execute.ts";
import { interruptSignal } from "../common/interrupt.ts";
import { note, reserveStdout, write } from "../common/output.ts";
import { StdioConversation } from "./conversation.ts";
import { createCommand, readSettings, type StdioFlags } from "./flags.ts";
import { ClientRequests } from "./requests.ts";
import { StdioServer } from "./server.ts";

const command = createCommand().action(async (flags: StdioFlags) => {
  reserveStdout();
  const send = (frame: object): void => write(`${JSON.stringify(frame).replace(/[\x85\u2028\u2029]/g, spell)}\n`);
  const client = {
    requests: new ClientRequests(send),
    note: (text: string) => note(`esg-stdio: ${printableLine(text)}`),
  };
  const conversation = new StdioConversation(await readSettings(flags, command.args), client);
  const partialMessages = flags.includePartialMessages === true;
  const server = new StdioServer({ ...client, conversation, partialMessages, send });
  // An error on standard output means that the client has gone, and nobody would see what more turns cost.
  const stopped = Promise.race([once(interruptSignal(), "abort"), once(process.stdout, "error")]);
  try {
    await Promise.race([server.serve(process.stdin), stopped]);
  } finally {
    await server.stop();
    await conversation.close();
  }
});

/** Some clients take these characters for the end of a line. */
function spell(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

await execute(command);
