/** Starts the installed kernel as Jupyter does, and talks to it. It shares no code with the kernel's own side. */
import { createHmac, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { Dealer, Subscriber } from "zeromq";
import { eventually, makeFolder } from "../../support/cli.ts";

const KEY = "a key for tests";

/** A notebook's file, with cells given as id and code. */
export const notebookOf = (cells: Record<string, string>) =>
  JSON.stringify({
    nbformat: 4,
    cells: Object.entries(cells).map(([id, source]) => ({ cell_type: "code", id, source })),
  });

export async function startKernel({
  flags = [],
  files = {},
}: {
  flags?: string[];
  files?: Record<string, string>;
} = {}) {
  const folder = makeFolder(files);
  const { argv } = await folder.json("kernel", "install", "--prefix", "env", ...flags);
  return launch(folder, argv, "n.ipynb", randomUUID());
}

/** `page` stands for the browser's page, which a restart keeps and a reload replaces. */
async function launch(folder, argv, notebook, page) {
  const ports = { shell_port: 1, control_port: 2, iopub_port: 3, stdin_port: 4, hb_port: 5 };
  const ip = join(folder.root, `k${randomUUID().slice(0, 4)}`);
  const connection = { transport: "ipc", ip, key: KEY, signature_scheme: "hmac-sha256", ...ports };
  writeFileSync(`${ip}.json`, JSON.stringify(connection));
  const args = argv.slice(2).map((arg) => arg.replace("{connection_file}", `${ip}.json`));
  const process = folder.start(args, { env: { JPY_SESSION_NAME: join(folder.root, notebook) } });

  const sockets = { shell: new Dealer({ linger: 0 }), control: new Dealer({ linger: 0 }), iopub: new Subscriber() };
  sockets.iopub.subscribe();
  const heard = [];
  for (const [channel, socket] of Object.entries(sockets)) {
    socket.connect(`ipc://${ip}-${ports[`${channel}_port`]}`);
    onTestFinished(() => socket.close());
    (async () => {
      for await (const frames of socket) {
        const [header, parent, , content] = frames.slice(-4).map((frame) => JSON.parse(String(frame)));
        heard.push({ type: header.msg_type, parent: parent.msg_id, ...content });
      }
    })();
  }

  function pack(type, content, metadata = {}, key = KEY) {
    const id = randomUUID();
    const header = { msg_id: id, msg_type: type, session: page, date: new Date().toISOString() };
    const parts = [header, {}, metadata, content].map((part) => JSON.stringify(part));
    return { id, frames: ["<IDS|MSG>", createHmac("sha256", key).update(parts.join("")).digest("hex"), ...parts] };
  }

  async function answerTo(id) {
    const own = () => heard.filter(({ parent }) => parent === id);
    const replyOf = () => own().find(({ type }) => type.endsWith("_reply"));
    await eventually(() => {
      if (!replyOf() || own().every((message) => message.execution_state !== "idle"))
        throw new Error(process.seen.stderr);
    });
    const all = own();
    const shown = all.slice(all.findLastIndex(({ type }) => type === "clear_output") + 1);
    const of = (type) => shown.filter((message) => message.type === type);
    const stream = (name) =>
      of("stream")
        .flatMap((message) => (message.name === name ? message.text : []))
        .join("");
    const result = of("execute_result")[0] ?? of("display_data").find(({ transient }) => transient);
    return {
      reply: replyOf(),
      stdout: stream("stdout"),
      stderr: stream("stderr"),
      result,
      value: result?.data["text/plain"],
      note: of("display_data").find(({ transient }) => !transient)?.data["text/plain"],
      displays: of("display_data").map(({ data }) => data),
      updates: of("update_display_data"),
    };
  }

  async function send(type, content, metadata = {}, channel = "shell") {
    const { id, frames } = pack(type, content, metadata);
    await sockets[channel].send(frames);
    return id;
  }

  // What is published before the subscription has arrived is lost.
  await vi.waitUntil(
    async () => (await send("kernel_info_request", {})) && heard.some((m) => m.execution_state === "idle"),
    {
      timeout: 40_000,
      interval: 100,
    },
  );
  const ask = async (...request: Parameters<typeof send>) => answerTo(await send(...request));
  return {
    folder,
    process,
    heard,
    shell: sockets.shell,
    pack,
    send,
    answerTo,
    ask,
    run: (cellId, code, deletedCells = []) => ask("execute_request", { code }, { cellId, deletedCells }),
    /** Sends every cell before any reply has come, as JupyterLab does. */
    async runAll(cells: Record<string, string>, deletedCells = []) {
      const packed = Object.entries(cells).map(([cellId, code]) => ({
        cellId,
        ...pack("execute_request", { code }, { cellId, deletedCells }),
      }));
      for (const { frames } of packed) await sockets.shell.send(frames);
      const answers = {};
      for (const { cellId, id } of packed) answers[cellId] = await answerTo(id);
      return answers;
    },
    save: (cells: Record<string, string>, path = notebook) => folder.write({ [path]: notebookOf(cells) }),
    reload() {
      page = randomUUID();
    },
    /** Starts a second kernel, from another page. */
    another: (path = notebook) => launch(folder, argv, path, randomUUID()),
    /** Kills the kernel and starts a new one. `meanwhile` runs while there is none. */
    async restart(path = notebook, meanwhile = () => {}) {
      process.child.kill("SIGKILL");
      await process.ended;
      await meanwhile();
      return launch(folder, argv, path, page);
    },
  };
}
