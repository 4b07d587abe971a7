/** Drives `esg-stdio` as a child process. Every test through it also checks that standard output holds only frames. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, vi } from "vitest";
import { CACHES } from "./caches.ts";
import { folderWith } from "./mcp-client.ts";
import { startModelServer } from "./model-server.ts";

export const EXECUTABLE = join(import.meta.dirname, "../../dist/esg-stdio.js");
const FORMATS = ["--input-format", "stream-json", "--output-format=stream-json", "--verbose"];
const TYPES = ["control_response", "system", "assistant", "user", "stream_event", "result"];

export const until = (check) => vi.waitFor(check, { timeout: 40_000, interval: 20 });
export const calling = (name, input, more = {}) => ({ toolCalls: [{ name, arguments: input }], ...more });
export const userFrame = (content) => ({ type: "user", message: { role: "user", content } });
export const toolResults = (frames) => frames.filter(({ type }) => type === "user").map((f) => f.message.content[0]);

export async function start(script = [], args = [], { cwd = folderWith(), env = {} } = {}) {
  const model = await startModelServer(script);
  const child = spawn(process.execPath, [EXECUTABLE, ...FORMATS, ...args], {
    cwd,
    env: { ...CACHES, ...model.env, ESG_MODEL: "scripted", ...env },
  });
  const closed = once(child, "close");
  const lines = [];
  let stderr = "";
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const frames = () => lines.map((line) => JSON.parse(line));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await closed;
    await model.close();
    for (const frame of frames()) expect(TYPES).toContain(frame.type);
  });

  const send = (...sent) => child.stdin.write(sent.map((frame) => `${JSON.stringify(frame)}\n`).join(""));
  let requests = 0;
  let taken = 0;
  return {
    child,
    model,
    closed,
    frames,
    send,
    stderr: () => stderr,
    async control(request) {
      const id = `req_${++requests}`;
      send({ type: "control_request", request_id: id, request });
      const find = () => frames().find(({ response }) => response?.request_id === id);
      await until(() => expect(find(), stderr).toBeDefined());
      return find().response;
    },
    /** Sends `content`, if any, and gives the next turn's frames. */
    async turn(content = undefined) {
      if (content !== undefined) send(userFrame(content));
      const rest = () =>
        frames()
          .flatMap((frame) => (frame.type === "control_response" ? [] : frame))
          .slice(taken);
      const types = () => rest().map(({ type }) => type);
      await until(() => expect(types(), stderr).toContain("result"));
      const all = rest().slice(0, types().indexOf("result") + 1);
      taken += all.length;
      expect(all.map(({ type }) => type).join(" ")).toMatch(/^system( assistant| user| stream_event)* result$/);
      expect([...new Set(all.map((frame) => frame.session_id))]).toEqual([expect.stringMatching(/./)]);
      return { all, system: all[0], between: all.slice(1, -1), result: all.at(-1) };
    },
    end() {
      child.stdin.end();
      return closed;
    },
  };
}
