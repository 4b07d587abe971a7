import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { describeModel } from "../../src/llm/ask.ts";
import { createModel } from "../../src/llm/create.ts";
import { scriptedModel } from "../../src/llm/scripted.ts";
import { chooseApi, resolveEndpoint } from "../../src/llm/settings.ts";

// Nothing here sends a request.
beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/^(OPENAI|ANTHROPIC)_|^ESG_OPENAI/.test(name)) vi.stubEnv(name, "");
  vi.stubEnv("OPENAI_API_KEY", "key");
});
afterEach(() => void vi.unstubAllEnvs());

test.each([
  { baseUrl: undefined, chosen: "responses" },
  { baseUrl: "https://API.openai.com/v1/", chosen: "responses" },
  { baseUrl: "https://eu.api.openai.com/v1", chosen: "responses" },
  { baseUrl: "https://api.openai.com.example.com/v1", chosen: "chat" },
  { baseUrl: "https://example.com/api.openai.com", chosen: "chat" },
  { baseUrl: "http://localhost:11434/v1", chosen: "chat" },
  { baseUrl: "http://localhost:4000/v1", variable: " Responses\r", chosen: "responses" },
  { baseUrl: undefined, variable: "chat", chosen: "chat" },
  { baseUrl: undefined, variable: "chat", api: "responses", chosen: "responses" },
])("$baseUrl with $variable and $api is reached through $chosen", ({ baseUrl, variable, api, chosen }) => {
  vi.stubEnv("ESG_OPENAI_API", variable);
  expect(chooseApi(resolveEndpoint("m", { baseUrl, api }))).toBe(chosen);
});

test("an unknown API or a malformed price is refused before any request", () => {
  expect(() => createModel("m", { api: "completions" })).toThrow('The option api must be "responses" or "chat"');
  vi.stubEnv("ESG_PRICE", "cheap");
  expect(() => createModel("m")).toThrow("ESG_PRICE is not a price");
  vi.stubEnv("ESG_OPENAI_API", "response");
  expect(() => createModel("m")).toThrow('ESG_OPENAI_API must be "responses" or "chat"');
});

test("Anthropic's models never go to OpenAI, but may go to a router", () => {
  expect(() => createModel("anthropic:claude-x")).toThrow("ANTHROPIC_API_KEY");
  expect(() => createModel("claude-x")).toThrow("anthropic:claude-x");
  expect(createModel("claude-x", { baseUrl: "http://localhost:4000/v1" }).name).toBe("openai:claude-x");
});

test.each([
  { name: "openai:m", baseUrl: undefined, provider: "openai" },
  { name: "anthropic:m", baseUrl: undefined, provider: "anthropic" },
  { name: "m", baseUrl: "https://api.deepseek.com", provider: "deepseek" },
  { name: "m", baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai/", provider: "gcp.gemini" },
  { name: "m", baseUrl: "https://mine.openai.azure.com/openai/v1", provider: "azure.ai.openai" },
])("spans name $provider as the provider", ({ name, baseUrl, provider }) => {
  expect(describeModel(createModel(name, { baseUrl, apiKey: "key" }))).toMatchObject({
    "gen_ai.provider.name": provider,
    "gen_ai.request.model": "m",
    "server.port": 443,
  });
});

test("spans of a model of one's own have a provider too", () => {
  expect(describeModel(scriptedModel([]))).toMatchObject({ "gen_ai.provider.name": "custom" });
});
