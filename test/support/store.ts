import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "esg-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Opens a store that is closed when the test ends. */
export async function open(location, options = {}) {
  const store = await openStore(location, options);
  onTestFinished(() => store.close());
  return store;
}

/** Everything that a reader can see, in a form that keeps order. */
export async function contents(store) {
  const documents = [];
  for (const collection of await store.collections()) documents.push([collection, [...(await store.list(collection))]]);
  const sizes = [...(await store.listBlobs())].sort();
  const blobs = await store.readBlobs(sizes.map(([hash]) => hash));
  return { documents, sizes, blobs: [...blobs].map(([hash, bytes]) => [hash, Buffer.from(bytes).toString("hex")]) };
}

/** Runs `source` in another process, where `openStore`, `Batch` and `location` are defined. */
export function inChild(location, source, { shell = "" } = {}) {
  const from = (file) => JSON.stringify(new URL(`../../src/store/${file}`, import.meta.url).href);
  const script = `import { openStore } from ${from("open.ts")}; import { Batch } from ${from("store.ts")};
    const location = ${JSON.stringify(location)}; ${source}`;
  const child = spawn("sh", ["-c", `${shell}\nexec "$@"`, "sh", process.execPath, "--input-type=module", "-e", script]);
  let stderr = "";
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const ended = once(child, "close").then(([status]) => ({ status, stderr }));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const kill = () => child.kill("SIGKILL") && ended;
  onTestFinished(async () => void (await kill()));
  return {
    child,
    ended,
    kill,
    async line() {
      const { value, done } = await lines.next();
      if (done) throw new Error(`The child printed no more: ${(await ended).stderr}`);
      return value;
    },
  };
}
