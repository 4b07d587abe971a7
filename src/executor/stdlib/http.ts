/** The client half of `node:http`. */
import { Agent } from "./http-agent.ts";
import { readArguments } from "./http-options.ts";
import { ClientRequest, validateHeaderName, validateHeaderValue } from "./http-request.ts";
import { IncomingMessage } from "./http-response.ts";
import { computed } from "./stream-native.ts";

export const { METHODS, STATUS_CODES } = computed("httpTables");
export const maxHeaderSize: number = 16_384;
export const globalAgent: unknown = Reflect.construct(Agent, [{ keepAlive: true }]);

export function request(...args: unknown[]): ClientRequest {
  return new ClientRequest(...readArguments(args));
}

export function get(...args: unknown[]): ClientRequest {
  return request(...args).end();
}

export { Agent, ClientRequest, IncomingMessage, validateHeaderName, validateHeaderValue };
