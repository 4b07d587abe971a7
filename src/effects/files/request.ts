/** What the sandbox's `node:fs` asks of the host. Both sides import it. */

export type FileRequest =
  /** With `start`, only that part of the file is given. */
  | { op: "read"; path: string; text?: boolean; start?: number; length?: number }
  | {
      op: "write";
      path: string;
      /** A text or bytes answer in a request. On a tape it is the hash of a blob of `size` bytes. */
      data: string;
      size?: number;
      append?: boolean;
      exclusive?: boolean;
      mode?: number;
      /** It goes through a descriptor, so the file must still be there. */
      opened?: boolean;
      /** Nothing is done unless the file ends here, and the answer is then `false`. */
      start?: number;
    }
  | { op: "exists" | "realpath" | "readlink" | "unlink" | "rmdir"; path: string }
  | { op: "access" | "chmod"; path: string; mode?: number }
  | { op: "stat" | "modified" | "mode" | "inode"; path: string; link?: boolean }
  /** The one name that all the paths to a file share. It tells nothing of what is there. */
  | { op: "name"; path: string; link?: boolean }
  | { op: "list" | "mkdir"; path: string; recursive?: boolean; mode?: number }
  | { op: "rm"; path: string; recursive?: boolean; force?: boolean }
  | { op: "rename" | "copy"; path: string; to: string; exclusive?: boolean };

export type FileType = "file" | "directory" | "link" | "other";
