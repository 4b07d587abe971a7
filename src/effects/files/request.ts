/** What the sandbox's `node:fs` asks of the host. Both sides import it. */

export type FileRequest =
  | { op: "read"; path: string; text?: boolean }
  /** `data` is a text or bytes answer in a request. On a tape it is the hash of a blob of `size` bytes. */
  | { op: "write"; path: string; data: string; size?: number; append?: boolean; exclusive?: boolean; mode?: number }
  | { op: "exists" | "realpath" | "unlink" | "rmdir"; path: string }
  | { op: "access" | "chmod"; path: string; mode?: number }
  | { op: "stat" | "modified" | "mode"; path: string; link?: boolean }
  | { op: "list" | "mkdir"; path: string; recursive?: boolean; mode?: number }
  | { op: "rm"; path: string; recursive?: boolean; force?: boolean }
  | { op: "rename" | "copy"; path: string; to: string; exclusive?: boolean };

export type FileType = "file" | "directory" | "link" | "other";
