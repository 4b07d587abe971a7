/** OpenAI and compatible servers, through Responses or Chat Completions. */
import OpenAI from "openai";
import { ChatApi } from "./chat.ts";
import type { ModelApi } from "./client.ts";
import { ResponsesApi } from "./responses.ts";
import { chooseApi, type ModelEndpoint } from "./settings.ts";

const NO_SUCH_PATH = [404, 405, 501];

export function createApi(endpoint: ModelEndpoint): ModelApi {
  // The client insists on a key, even for a server that takes none.
  const client = new OpenAI({ apiKey: endpoint.apiKey ?? "none", baseURL: endpoint.baseUrl, maxRetries: 0 });
  const apis = { chat: new ChatApi(client, endpoint), responses: new ResponsesApi(client, endpoint) };
  let current = chooseApi(endpoint);
  let wasReferred = false;
  return {
    send: (request) => apis[current].send(request),
    adapt(refusal) {
      // A proxy in front of OpenAI passes on its advice to use Responses, whether or not it serves that path.
      if (!endpoint.api && !wasReferred && current === "chat" && refusal.text.includes("v1/responses")) {
        wasReferred = true;
        current = "responses";
        return true;
      }
      if (wasReferred && current === "responses" && NO_SUCH_PATH.includes(refusal.status ?? 0)) {
        current = "chat";
        return true;
      }
      return apis[current].adapt(refusal);
    },
  };
}
