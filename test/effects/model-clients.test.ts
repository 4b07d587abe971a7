/** The official clients of two model providers, run inside steps against a server on loopback. */
import { expect, test } from "vitest";
import { codesIn, open, ranIn, serve } from "../support/effects.ts";
import { makeProjectWithPackages, printedIn } from "../support/modules-workspace.ts";

const events = (list) =>
  list.map((data) => `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
const message = (text) => ({ id: "m", type: "message", role: "assistant", content: text, usage: { output_tokens: 1 } });

const CLIENTS = [
  {
    name: "openai",
    whole: (text) => ({ choices: [{ message: { content: text } }] }),
    streamed: (words) => [
      ...events(words.map((content) => ({ choices: [{ delta: { content } }] }))),
      "data: [DONE]\n\n",
    ],
    ask: "console.log((await client.chat.completions.create(asking('one'))).choices[0].message.content)",
    stream: `for await (const part of await client.chat.completions.create({ ...asking("two"), stream: true }))
      console.log(part.choices[0].delta.content)`,
  },
  {
    name: "@anthropic-ai/sdk",
    whole: (text) => message([{ type: "text", text }]),
    streamed: (words) =>
      events([
        { type: "message_start", message: message([]) },
        { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
        ...words.map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
        { type: "content_block_stop", index: 0 },
        { type: "message_stop" },
      ]),
    ask: "console.log((await client.messages.create(asking('one'))).content[0].text)",
    stream: `await client.messages.stream(asking("two")).on("text", (text) => console.log(text)).finalMessage()`,
  },
];

test.each(CLIENTS)(
  "$name asks, streams and retries, and no edit sends anything again",
  { timeout: 180_000 },
  async (client) => {
    const seen = new Set();
    const server = await serve((_request, response, body) => {
      const { stream, messages } = JSON.parse(body);
      const asked = messages[0].content;
      if (!seen.has(asked) && seen.add(asked)) return response.writeHead(429, { "retry-after-ms": "5" }).end("{}");
      response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
      for (const text of stream ? client.streamed(["ré:", asked]) : [JSON.stringify(client.whole(`re: ${asked}`))]) {
        response.write(text);
      }
      response.end();
    });
    const session = await open({ root: makeProjectWithPackages(), allow: { net: [server.host] } });
    const steps = {
      client: `import Client from "${client.name}"
      const client = new Client({ baseURL: "${server.url}", apiKey: "test" })
      const asking = (content) => ({ model: "m", max_tokens: 9, messages: [{ role: "user", content }] })`,
      ask: client.ask,
      stream: client.stream,
      below: "1",
    };
    const expectRun = async (edits) => {
      const report = await session.run({ ...steps, ...edits });
      expect([codesIn(report), printedIn(report), server.log.length]).toEqual([[], "re: one\nré:\ntwo\n", 4]);
      return ranIn(report);
    };
    await expectRun({});
    expect(await expectRun({ below: "2" })).toEqual(["below"]);
    expect(await expectRun({ stream: `${client.stream}; 3` })).toContain("stream");
    await session.restart();
    expect(await expectRun({ ask: `${client.ask}; 4`, stream: `${client.stream}; 5` })).toEqual(["ask", "stream"]);
  },
);
