/** The client half of `node:https`. The host makes the connection, and checks the certificate. */
import http from "node:http";
import { readArguments } from "./http-options.ts";

export function Agent(this: object | undefined, options?: object): unknown {
  if (!(this instanceof Agent)) return Reflect.construct(Agent, [options]);
  Reflect.apply(http.Agent, this, [options]);
  return Object.assign(this, { defaultPort: 443, protocol: "https:" });
}
Object.setPrototypeOf(Agent.prototype, http.Agent.prototype);

export const globalAgent: unknown = Reflect.construct(Agent, [{ keepAlive: true }]);

export function request(...args: unknown[]): http.ClientRequest {
  const [options, onResponse] = readArguments(args);
  return new http.ClientRequest({ ...options, _defaultAgent: globalAgent } as object, onResponse);
}

export function get(...args: unknown[]): http.ClientRequest {
  return request(...args).end();
}
