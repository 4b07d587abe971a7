/** Finds the bytes that a `FileContent` names: on disk, or in the store. */
import { EsgError } from "../../core/errors.ts";
import { hashOf } from "../../core/hash.ts";
import type { WorkspaceFiles } from "./files.ts";
import type { FileContent, FsNode } from "./nodes.ts";

export const changedMeanwhile = (name: string): EsgError =>
  new EsgError(
    "file-changed",
    `${name} changed while a step was using it, and is left as it is. Run the program again.`,
  );

export class Contents {
  readonly #files: WorkspaceFiles;

  constructor(files: WorkspaceFiles) {
    this.#files = files;
  }

  async hashOf(content: FileContent): Promise<string> {
    if (!content.before) return this.pin(content);
    content.whole ??= hashOf(await this.bytesOf(content));
    return content.whole;
  }

  /** Fixes which bytes a piece found on disk stands for. */
  pin(content: FileContent): string {
    content.hash ??= this.#files.disk.hash(content.path as string, content.size);
    return content.hash;
  }

  /** Equal for nodes of one type with the same content. */
  async fingerprintOf(node: FsNode): Promise<string> {
    return node.type === "file" ? this.hashOf(node.content) : this.fingerprintOnDisk(node);
  }

  fingerprintOnDisk(node: FsNode): string {
    if (node.type === "file") return this.pin(node.content);
    return node.type === "link" ? `link ${node.target}` : node.type;
  }

  async bytesOf(content: FileContent): Promise<Buffer> {
    const pieces: FileContent[] = [];
    for (let piece: FileContent | undefined = content; piece; piece = piece.before) pieces.push(piece);
    return this.join(pieces.reverse());
  }

  async join(pieces: readonly FileContent[]): Promise<Buffer> {
    const buffers: Buffer[] = [];
    for (const piece of pieces) buffers.push(await this.#bytesOfPiece(piece));
    return buffers.length === 1 ? (buffers[0] as Buffer) : Buffer.concat(buffers);
  }

  keepBytes(bytes: Uint8Array): FileContent {
    return { hash: this.#files.buffer.keep(bytes), size: bytes.length };
  }

  /** The same node, with its content as one blob in the store. */
  async keep(node: FsNode): Promise<FsNode> {
    if (node.type !== "file" || (!node.content.before && node.content.path === undefined)) return node;
    return { ...node, content: this.keepBytes(await this.bytesOf(node.content)) };
  }

  async #bytesOfPiece(piece: FileContent): Promise<Buffer> {
    const files = this.#files;
    if (piece.path !== undefined && files.isGranted(piece.path) && files.disk.inspect(piece.path).type === "file") {
      const { bytes, hash } = files.disk.read(piece.path);
      piece.hash ??= hash;
      if (hash === piece.hash) return bytes;
      // Others may have appended to it.
      if (hashOf(bytes.subarray(0, piece.size)) === piece.hash) return bytes.subarray(0, piece.size);
    }
    const bytes = piece.hash === undefined ? undefined : await files.buffer.blob(piece.hash);
    if (bytes) return bytes;
    if (piece.path !== undefined) throw changedMeanwhile(files.nameOf(piece.path));
    // A damaged blob may still be whole where it was written.
    for (const [path, { onDisk }] of (await files.load()).histories()) {
      const there = onDisk.includes(piece.hash as string) && files.access.canWrite(path) && files.disk.inspect(path);
      if (there && this.fingerprintOnDisk(there) === piece.hash) return files.disk.read(path).bytes;
    }
    throw new EsgError(
      "missing-blob",
      "The content of a file is missing from the store, or damaged. Replay the step that writes it.",
    );
  }
}
