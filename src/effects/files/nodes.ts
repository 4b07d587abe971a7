import { constants } from "node:os";
import { getSystemErrorMessage } from "node:util";

/** A file's bytes, named without being held. */
export interface FileContent {
  /** Of this piece. Absent for a file on disk that nobody has had to hash yet. */
  hash?: string;
  /** Of the whole. */
  readonly size: number;
  /** Where on disk the piece was found, if it was not written by a step. */
  readonly path?: string;
  /** What this piece was appended to. */
  readonly before?: FileContent;
  /** The hash of the whole, once known. */
  whole?: string;
}

interface Attributes {
  /** The program created it, and nobody else has changed it. */
  readonly made?: boolean;
  readonly mode?: number;
  readonly modified?: number;
}

export interface FileNode extends Attributes {
  readonly type: "file";
  readonly content: FileContent;
  /** All of it came from the program, which therefore needs no grant to read it. */
  readonly own?: boolean;
}

export type FsNode =
  | ({ readonly type: "absent" | "other" | "directory" } & Attributes)
  | ({ readonly type: "link"; readonly target: string } & Attributes)
  | FileNode;

export const ABSENT: FsNode = { type: "absent" };

export const MAX_FILE_BYTES = 256 * 2 ** 20;

/** A failure that the step is told of, in the words that Node would use. */
export class FileError extends Error {
  readonly code: string;
  readonly errno: number | undefined;

  constructor(code: string, message?: string) {
    const errno: number | undefined = Reflect.get(constants.errno, code);
    super(message ?? (errno ? getSystemErrorMessage(-errno) : code));
    this.code = code;
    this.errno = errno && -errno;
  }
}

/** The mode that the system gives to something new. */
export const newMode = (asked: number): number => asked & ~process.umask() & 0o777;

export function checkSize(size: number): void {
  if (size > MAX_FILE_BYTES) throw new FileError("EFBIG", "the file is over the limit of 256 MB");
}

/** The system's own errors are answers too. Anything else is a fault of esg's, or of the store. */
export function asFileError(error: unknown): FileError {
  if (error instanceof FileError) return error;
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (code && syscall) return new FileError(code);
  throw error;
}

/** The names in each folder among a set of paths. */
export class Children {
  readonly #names = new Map<string, Set<string>>();

  add(folder: string, name: string): void {
    this.#names.set(folder, (this.#names.get(folder) ?? new Set<string>()).add(name));
  }

  of(folder: string): Iterable<string> {
    return this.#names.get(folder) ?? [];
  }
}
