/** Checks a control request and carries it out. One that is refused changes nothing, unless it held a restriction. */
import { z } from "zod";
import { EsgError } from "../../core/errors.ts";
import type { StdioConversation } from "./conversation.ts";
import { definitionSchema, readTeam } from "./definition.ts";
import { content, explain } from "./frames.ts";
import { hooksSchema, readHooks } from "./hooks.ts";
import { cannotObey, readMode } from "./restrictions.ts";

/** Fields of `initialize` that may forbid something, or change what a result means. */
const UNOBEYED = ["toolAliases", "jsonSchema", "settings", "managedSettings", "disallowedTools", "plugins"];

/** What the SDK's types require of the reply, and esg has no counterpart to. */
const NO_EXTRAS = {
  commands: [],
  agents: [],
  models: [],
  account: {},
  output_style: "default",
  available_output_styles: [],
};

const prompt = z.union([z.string(), z.array(z.string())], "Expected a string or a list of strings").nullish();
const message = z.object({ role: z.enum(["system", "user", "assistant"]), content });

const requestSchema = z.discriminatedUnion(
  "subtype",
  [
    z.object({
      subtype: z.literal("initialize"),
      session_id: z.string().nullish(),
      hooks: hooksSchema.nullish(),
      systemPrompt: prompt,
      appendSystemPrompt: prompt,
      agent_definition: definitionSchema.nullish(),
      input_payload: z.object({ messages: z.array(message).nullish() }).nullish(),
    }),
    z.object({ subtype: z.literal("interrupt") }),
    z.object({ subtype: z.literal("set_model"), model: z.string().nullish() }),
    z.object({
      subtype: z.literal("set_permission_mode"),
      mode: z.string().nullish(),
      permission_mode: z.string().nullish(),
    }),
  ],
  "Expected a request whose subtype is initialize, interrupt, set_model or set_permission_mode",
);

/** Gives the body of the reply. */
export async function answerControl(
  given: unknown,
  conversation: StdioConversation,
  interrupt: () => void,
): Promise<object> {
  const fields = Object(given);
  const isSet = (field: string): boolean => Object.keys(fields[field] ?? {}).length > 0;
  try {
    const unobeyed = fields.subtype === "initialize" && UNOBEYED.find(isSet);
    if (unobeyed) throw cannotObey(`the option ${unobeyed}`, "Leave it out.");
    return await carryOut(given, conversation, interrupt);
  } catch (error) {
    // The SDK sends its prompt without waiting for this reply, and drops the error.
    if (fields.subtype === "initialize" && ["hooks", ...UNOBEYED].some(isSet)) conversation.refuseTurns(error);
    throw error;
  }
}

async function carryOut(given: unknown, conversation: StdioConversation, interrupt: () => void): Promise<object> {
  const { data: request, error } = requestSchema.safeParse(given);
  if (error) throw new EsgError("bad-request", explain(error));
  switch (request.subtype) {
    case "initialize": {
      const messages = request.input_payload?.messages ?? [];
      const system = messages.filter(({ role }) => role === "system").map(({ content }) => content);
      conversation.initialize({
        id: request.session_id || undefined,
        hooks: readHooks(request.hooks ?? {}),
        team: await readTeam(request.agent_definition ?? {}, conversation.workspaceOptions),
        instructions: [request.systemPrompt ?? [], request.appendSystemPrompt ?? [], system].flat(),
        earlier: messages.filter(({ role }) => role !== "system"),
      });
      return { session_id: conversation.id, hooks_applied: true, hook_on_failure_supported: true, ...NO_EXTRAS };
    }
    case "interrupt":
      interrupt();
      return {};
    case "set_model":
      conversation.setModel(request.model || undefined);
      return {};
    case "set_permission_mode": {
      const mode = request.mode || request.permission_mode;
      if (!mode) throw new EsgError("bad-request", 'set_permission_mode needs a mode, such as "default" or "plan".');
      conversation.setPermissionMode(readMode(mode));
      return {};
    }
  }
}
