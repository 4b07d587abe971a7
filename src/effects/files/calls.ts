import { hashOf } from "../../core/hash.ts";
import type { Basis } from "../types.ts";
import { bytesAnswer, bytesOf, errorAnswer, jsonAnswer, textAnswer } from "../wire.ts";
import { asFileError, type FileContent, MAX_FILE_BYTES } from "./nodes.ts";
import { type FileResult, operate } from "./operations.ts";
import type { FileRequest } from "./request.ts";
import type { FileSystemView } from "./view.ts";

const SYSTEM_CALLS = {
  read: "open",
  write: "open",
  exists: "access",
  access: "access",
  realpath: "realpath",
  stat: "stat",
  name: "realpath",
  readlink: "readlink",
  inode: "stat",
  modified: "stat",
  mode: "stat",
  chmod: "chmod",
  list: "scandir",
  mkdir: "mkdir",
  unlink: "unlink",
  rmdir: "rmdir",
  rm: "rm",
  copy: "copyfile",
  rename: "rename",
};
const FLAGS = ["text", "append", "exclusive", "link", "recursive", "force", "opened"];
const COUNTS = ["start", "length"];
const MAX_PATH = 4096;

export const BAD_PATH_ANSWER = errorAnswer({
  name: "TypeError",
  message: `A path must be a string of at most ${MAX_PATH} characters, without null bytes`,
  fields: { code: "ERR_INVALID_ARG_VALUE" },
});

export type FileBasis = Basis & { type: "file" };

export async function answerFileCall(
  view: FileSystemView,
  request: FileRequest,
): Promise<{ basis: FileBasis; answer: string }> {
  if (request.op === "write") {
    const bytes = bytesOf(request.data);
    request.size = bytes.length;
    request.data = view.files.buffer.keep(bytes.length > MAX_FILE_BYTES ? "" : bytes);
  }
  let answer: string;
  let result: string | undefined;
  let refusal: string | undefined;
  try {
    const done = operate(view, request);
    if ("content" in done) {
      const bytes = await bytesFor(view, done.content, request as FileRequest & { op: "read" });
      answer = "text" in request ? textAnswer(bytes.toString()) : bytesAnswer(bytes.toString("base64"));
    } else answer = jsonAnswer(done.value);
    result = await hashOfResult(view, done);
  } catch (error) {
    answer = failureAnswer(request, error);
    if (asFileError(error).code === "not-granted") refusal = asFileError(error).message;
  }
  return { basis: { type: "file", request, result: result ?? hashOf(answer), ...(refusal && { refusal }) }, answer };
}

/** For each step, the files that it last read a part of, by hash. A stream would otherwise read its file for every chunk. */
const partlyRead = new WeakMap<FileSystemView, Map<string, Buffer>>();
const MAX_PARTLY_READ = 4;

async function bytesFor(
  view: FileSystemView,
  content: FileContent,
  { start, length = Infinity }: { start?: number; length?: number },
): Promise<Buffer> {
  const { contents } = view.files;
  if (start === undefined) return contents.bytesOf(content);
  const hash = await contents.hashOf(content);
  const kept = partlyRead.get(view) ?? new Map<string, Buffer>();
  const bytes = kept.get(hash) ?? (await contents.bytesOf(content));
  partlyRead.set(view, kept.set(hash, bytes));
  if (kept.size > MAX_PARTLY_READ) kept.delete(kept.keys().next().value as string);
  return bytes.subarray(start, start + length);
}

/** Does a recorded operation again in `view`, and says what changed if its result did. */
export async function findFileChange(
  view: FileSystemView,
  { request, result }: FileBasis,
): Promise<string | undefined> {
  let now: string;
  try {
    now = await hashOfResult(view, operate(view, request));
  } catch (error) {
    now = hashOf(failureAnswer(request, error));
    if (now !== result && asFileError(error).code === "not-granted") return `${request.path} is not granted`;
  }
  return now === result ? undefined : `${request.path} changed`;
}

async function hashOfResult({ files }: FileSystemView, done: FileResult): Promise<string> {
  if ("content" in done) return files.contents.hashOf(done.content);
  let text = jsonAnswer(done.value);
  for (const [name, node] of done.affected ?? []) {
    text += JSON.stringify([name, await files.contents.fingerprintOf(node), node.mode]);
  }
  return hashOf(text);
}

function failureAnswer(request: FileRequest, thrown: unknown): string {
  const { code, errno, message } = asFileError(thrown);
  const { path } = request;
  if (code === "not-granted") return errorAnswer({ name: "Error", message, fields: { code, path } });
  const syscall = SYSTEM_CALLS[request.op];
  const dest = "to" in request ? request.to : undefined;
  return errorAnswer({
    name: "Error",
    message: `${code}: ${message}, ${syscall} '${path}'${dest === undefined ? "" : ` -> '${dest}'`}`,
    fields: { ...(errno && { errno }), code, syscall, path, ...(dest !== undefined && { dest }) },
  });
}

/** Takes from the sandbox's text only the fields of a request, each of its own type. */
export function parseRequest(payload: string): FileRequest | undefined {
  let given: Record<string, unknown>;
  try {
    given = Object(JSON.parse(payload));
  } catch {
    return undefined;
  }
  const { op, path, to, data, mode } = given;
  const isPath = (text: unknown): boolean =>
    typeof text === "string" && text.length <= MAX_PATH && !text.includes("\0");
  if (typeof op !== "string" || !Object.hasOwn(SYSTEM_CALLS, op) || !isPath(path)) return undefined;
  const moves = op === "copy" || op === "rename";
  if ((moves && !isPath(to)) || (op === "write" && typeof data !== "string")) return undefined;
  const flags = Object.fromEntries(FLAGS.filter((flag) => given[flag] === true).map((flag) => [flag, true]));
  const modes = typeof mode === "number" && { mode: mode & 0o777 };
  const isCount = (name: string): boolean => Number.isSafeInteger(given[name]) && (given[name] as number) >= 0;
  const counts = Object.fromEntries(COUNTS.filter(isCount).map((name) => [name, given[name]]));
  return {
    op,
    path,
    ...(moves && { to }),
    ...(op === "write" && { data }),
    ...modes,
    ...counts,
    ...flags,
  } as FileRequest;
}
