import { hashOf } from "../../core/hash.ts";
import type { Basis } from "../types.ts";
import { bytesAnswer, bytesOf, errorAnswer, jsonAnswer, textAnswer } from "../wire.ts";
import { asFileError, MAX_FILE_BYTES } from "./nodes.ts";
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
const FLAGS = ["text", "append", "exclusive", "link", "recursive", "force"];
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
  try {
    const done = operate(view, request);
    if ("content" in done) {
      const bytes = await view.files.contents.bytesOf(done.content);
      answer = "text" in request ? textAnswer(bytes.toString()) : bytesAnswer(bytes.toString("base64"));
    } else answer = jsonAnswer(done.value);
    result = await hashOfResult(view, done);
  } catch (error) {
    answer = failureAnswer(request, error);
  }
  return { basis: { type: "file", request, result: result ?? hashOf(answer) }, answer };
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
  return { op, path, ...(moves && { to }), ...(op === "write" && { data }), ...modes, ...flags } as FileRequest;
}
