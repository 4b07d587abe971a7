/** Reads a program from disk, and writes it back without ever losing someone else's edit. It may be a notebook. */
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import fs, { accessSync, constants, readFileSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { EsgError, messageOf } from "../core/errors.ts";
import { isNotebookPath } from "./notebook/format.ts";

const MAX_FILE_BYTES = 256 * 2 ** 20;

export interface ProgramFile {
  /** Absolute, with every link resolved, so that a rewrite leaves a link as a link. */
  readonly path: string;
  /** The program, for `workspace.load`. It includes any BOM and CRLF, which edits to a program preserve. */
  readonly text: string;
  /** What was on disk. */
  readonly bytes: Buffer;
}

/** The real path of a program file, which must exist. */
export function locateProgramFile(path: string): string {
  try {
    const found = statSync(path);
    if (!found.isFile()) throw new EsgError("not-a-file", `${path} is not a file. Name a program, such as steps.js.`);
    if (found.size > MAX_FILE_BYTES) {
      throw new EsgError("program-too-large", `${path} is over 256 MB. Keep data in a file that a step reads.`);
    }
    return realpathSync.native(path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

export async function readProgramFile(given: string): Promise<ProgramFile> {
  const path = locateProgramFile(given);
  const bytes = readBytes(path);
  // Decoded leniently, the text would differ from the file, and a rewrite would damage it.
  if (!isUtf8(bytes)) throw new EsgError("not-utf8", `${given} is not UTF-8 text. Save it as UTF-8, then try again.`);
  const content = bytes.toString();
  return { path, text: isNotebookPath(path) ? (await notebooks()).notebookToProgram(content) : content, bytes };
}

/** Replaces the program in one step, keeping the file's mode. Refuses ("file-changed") if the file is no longer as it was read. */
export async function writeProgramFile(file: ProgramFile, text: string): Promise<ProgramFile> {
  if (text === file.text) return file;
  const bytes = await encode(file.path, text, file.bytes);
  await replace(file.path, bytes, () => checkUnchanged(file));
  return { path: file.path, text, bytes };
}

/** Writes a new program file. Refuses ("file-exists") to write over one. */
export async function createProgramFile(given: string, text: string): Promise<ProgramFile> {
  const bytes = await encode(given, text);
  try {
    await using handle = await fs.promises.open(resolve(given), "wx");
    await handle.writeFile(bytes);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw unwritable(given, error);
    throw new EsgError("file-exists", `${given} already exists. Choose another name, or remove it first.`);
  }
  return readProgramFile(given);
}

/** Throws "file-changed" unless the file is as it was read. */
export function checkUnchanged({ path, bytes }: ProgramFile): void {
  if (statSync(path, { throwIfNoEntry: false }) && readBytes(path).equals(bytes)) return;
  throw new EsgError("file-changed", `${path} was changed by something else, so esg left it alone. Try again.`);
}

const notebooks = (): Promise<typeof import("./notebook/ipynb.ts")> => import("./notebook/ipynb.ts");

async function encode(path: string, text: string, base?: Buffer): Promise<Buffer> {
  if (!isNotebookPath(path)) return Buffer.from(text);
  return Buffer.from((await notebooks()).programToNotebook(text, { base: base?.toString() }));
}

async function replace(path: string, bytes: Buffer, check: () => void): Promise<void> {
  const temporary = `${path}.${randomUUID().slice(0, 8)}.esg-tmp`;
  try {
    check();
    // A rename would replace a read-only file too.
    accessSync(path, constants.W_OK);
    const { mode, uid, gid } = statSync(path);
    {
      await using handle = await fs.promises.open(temporary, "wx", 0o600);
      await handle.writeFile(bytes);
      // Only a privileged user can give a file away.
      await handle.chown(uid, gid).catch(() => {});
      await handle.chmod(mode & 0o7777);
      await handle.sync();
    }
    check();
    await fs.promises.rename(temporary, path);
  } catch (error) {
    await fs.promises.rm(temporary, { force: true });
    throw unwritable(path, error);
  }
}

function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

function unreadable(path: string, error: unknown): EsgError {
  if (error instanceof EsgError) return error;
  if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") {
    return new EsgError("missing-file", `There is no file ${path}. Check its name and the current folder.`);
  }
  return new EsgError("unreadable-file", `${path} cannot be read: ${messageOf(error)}.`, { cause: error });
}

function unwritable(path: string, error: unknown): EsgError {
  if (error instanceof EsgError) return error;
  return new EsgError("unwritable-file", `${path} cannot be written: ${messageOf(error)}.`, { cause: error });
}
