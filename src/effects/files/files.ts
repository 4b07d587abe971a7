/**
 * The files that the program has changed on disk, and what they were before.
 *
 * Invariant: a path's original is in the store before the disk changes, along with every state that esg may leave it
 * in. So after a crash at any point, a state that is not listed can only be somebody else's work.
 * Guarded by test/effects/files.test.ts.
 */
import { basename, dirname, join, relative, resolve } from "node:path";
import { EsgError } from "../../model/errors.ts";
import { hashOf } from "../../model/hash.ts";
import type { Access } from "../grants.ts";
import { durableBatch, type Ledger } from "../ledger.ts";
import { Disk } from "./disk.ts";
import { asFileError, Children, type Content, MAX_FILE_BYTES, type Node } from "./nodes.ts";

interface Managed {
  original: Node;
  /** The fingerprints of what esg left on disk: two while a write is under way. */
  left: string[];
}

export interface Target {
  path: string;
  /** What the program leaves there. Absent if it does not touch the path. */
  node: Node | undefined;
  stepId: string | undefined;
  /** Whether to write over a change made by hand: a step really ran, or took the changed file as its input. */
  insist: boolean;
}

interface Change {
  path: string;
  from: Node;
  to: Node;
  /** What to remember once it is made. */
  managed: Managed | undefined;
}

const MANAGED = "files";

export class Files {
  readonly access: Access;
  readonly ledger: Ledger;
  readonly disk: Disk;
  readonly #managed = new Map<string, Managed>();
  readonly #children = new Children();
  #loaded = false;

  constructor(ledger: Ledger, access: Access) {
    this.ledger = ledger;
    this.access = access;
    this.disk = new Disk(ledger);
  }

  async load(): Promise<void> {
    if (this.#loaded) return;
    const [stored] = await Promise.all([this.ledger.list<Managed>(MANAGED), this.disk.load()]);
    for (const [key, managed] of stored) this.#remember(resolve(this.access.root, key), managed);
    this.#loaded = true;
  }

  managedPaths(): Iterable<string> {
    return this.#managed.keys();
  }

  isManaged(path: string): boolean {
    return this.#managed.has(path);
  }

  managedIn(folder: string): string[] {
    return [...this.#children.of(folder)].map((name) => join(folder, name)).filter((path) => this.isManaged(path));
  }

  /** What was at `path` before the program wrote it. A change made by hand since then counts as that. */
  original(path: string): Node {
    const node = this.disk.inspect(path);
    const managed = this.#managed.get(path);
    return managed?.left.includes(this.#fingerprintOnDisk(node)) ? managed.original : node;
  }

  /** Includes names that are there no longer. */
  namesIn(folder: string): string[] {
    return [...this.disk.list(folder), ...this.#children.of(folder)];
  }

  async hashOf(content: Content): Promise<string> {
    if (!content.before) return this.pin(content);
    content.whole ??= hashOf(await this.bytesOf(content));
    return content.whole;
  }

  /** Fixes which bytes a piece found on disk stands for. */
  pin(content: Content): string {
    content.hash ??= this.disk.read(content.path as string).hash;
    return content.hash;
  }

  async bytesOf(content: Content): Promise<Buffer> {
    const pieces: Content[] = [];
    for (let piece: Content | undefined = content; piece; piece = piece.before) pieces.push(piece);
    const buffers: Buffer[] = [];
    for (const piece of pieces.reverse()) buffers.push(await this.#bytesOfPiece(piece));
    return buffers.length === 1 ? (buffers[0] as Buffer) : Buffer.concat(buffers);
  }

  /** Brings the disk to the targets, and returns warnings for what it could not or would not do. */
  async settle(targets: readonly Target[]): Promise<string[]> {
    const warnings: string[] = [];
    const attempt = async (path: string, work: () => Promise<void> | void): Promise<void> => {
      try {
        await work();
      } catch (error) {
        const { message } = error instanceof EsgError && error.code === "missing-blob" ? error : asFileError(error);
        warnings.push(`${this.nameOf(path)} could not be brought up to date: ${message}`);
      }
    };
    const changes: Change[] = [];
    for (const target of targets) {
      await attempt(target.path, async () => {
        const change = await this.#plan(target, warnings);
        if (change) changes.push(change);
      });
    }
    if (changes.length === 0) return warnings;
    await this.ledger.commit(durableBatch());

    // Folders are emptied before they go, and made before they are filled.
    changes.sort((a, b) => b.path.length - a.path.length);
    const stuck = new Set<Change>();
    for (const change of changes) {
      const { path, from, to } = change;
      if (from.type === "absent" || (to.type !== "absent" && from.type !== "directory" && to.type !== "directory"))
        continue;
      stuck.add(change);
      await this.ledger.store.checkWriter?.();
      await attempt(path, () => {
        // A folder that the program made, and somebody else has put files in, is theirs now.
        if (change.managed || to.type !== "absent" || from.type !== "directory" || this.disk.list(path).length === 0) {
          this.disk.remove(path, from);
        }
        stuck.delete(change);
      });
    }
    for (const change of changes.reverse()) {
      const { path, from, to } = change;
      if (stuck.has(change)) continue;
      await attempt(path, async () => {
        const bytes = to.type === "file" ? await this.bytesOf(to.content) : undefined;
        const mode = (to.type === "file" ? to.mode : undefined) ?? (from.type === "file" ? from.mode : undefined);
        await this.ledger.store.checkWriter?.();
        if (to.type !== "absent") this.disk.create(path, to, bytes, mode);
        this.#set(path, change.managed);
      });
    }
    await this.ledger.commit();
    return warnings;
  }

  async addBlobsTo(hashes: Set<string>): Promise<void> {
    await this.load();
    for (const { original } of this.#managed.values()) {
      if (original.type === "file") hashes.add(original.content.hash as string);
    }
  }

  /** As people would write it. */
  nameOf(path: string): string {
    return relative(this.access.root, path) || ".";
  }

  async #plan({ path, node, stepId, insist }: Target, warnings: string[]): Promise<Change | undefined> {
    const managed = this.#managed.get(path);
    const name = this.nameOf(path);
    const wanted = node ?? managed?.original;
    if (!wanted) return undefined;
    // What a store says was written is no grant to write there.
    const isFolder = (wanted.type === "directory" || wanted.type === "absent") && this.access.canMakeFolder(path);
    if (!this.access.canWrite(path) && !(isFolder && /^(absent|directory)$/.test(this.disk.inspect(path).type))) {
      warnings.push(
        `${name} was written by an earlier run, and cannot be put back without --allow-write ${dirname(name)}`,
      );
      return undefined;
    }
    const from = this.disk.inspect(path);
    const found = this.#fingerprintOnDisk(from);
    const byHand = managed !== undefined && !managed.left.includes(found);
    const goal = wanted.type === "file" ? await this.hashOf(wanted.content) : this.#fingerprintOnDisk(wanted);
    if (found === goal) {
      if (managed && (!node || byHand)) this.#set(path, undefined);
      else if (managed && managed.left.length > 1) this.#set(path, { ...managed, left: [goal] });
      return undefined;
    }
    if (byHand && !node) {
      this.#set(path, undefined);
      if (from.type !== "absent")
        warnings.push(`${name} was changed by hand, so it stays, though the program no longer writes it.`);
      return undefined;
    }
    if (byHand && from.type !== "absent" && found !== this.#fingerprintOnDisk(managed.original)) {
      if (!insist) {
        warnings.push(`${name} was changed by hand, and is left as it is. "esg replay ${stepId}" writes over it.`);
        return undefined;
      }
      warnings.push(
        `${name} was changed by hand, and ${stepId} has written over it. It comes back if no step writes it.`,
      );
    }
    const original = managed && !byHand ? managed.original : this.#keep(from);
    this.#set(path, { original, left: [found, goal] });
    return { path, from, to: wanted, managed: node && { original, left: [goal] } };
  }

  /** Copies what is on disk into the store. */
  #keep(node: Node): Node {
    if (node.type !== "file") return node;
    const { bytes } = this.disk.read(node.content.path as string);
    return { ...node, content: { hash: this.ledger.keep(bytes), size: bytes.length } };
  }

  #fingerprintOnDisk(node: Node): string {
    if (node.type === "file") return node.content.size > MAX_FILE_BYTES ? "large" : this.pin(node.content);
    return node.type === "link" ? `link ${node.target}` : node.type;
  }

  async #bytesOfPiece(piece: Content): Promise<Buffer> {
    if (piece.path !== undefined && this.disk.inspect(piece.path).type === "file") {
      const { bytes, hash } = this.disk.read(piece.path);
      piece.hash ??= hash;
      if (hash === piece.hash) return bytes;
    }
    const bytes = piece.hash === undefined ? undefined : await this.ledger.blob(piece.hash);
    if (bytes) return bytes;
    // A damaged blob may still be whole where it was written.
    for (const [path, { left }] of this.#managed) {
      const there = left.includes(piece.hash as string) && this.access.canWrite(path) && this.disk.inspect(path);
      if (there && this.#fingerprintOnDisk(there) === piece.hash) return this.disk.read(path).bytes;
    }
    throw new EsgError(
      "missing-blob",
      piece.path === undefined
        ? "The content of a file is missing from the store, or damaged. Replay the step that writes it."
        : `${this.nameOf(piece.path)} changed while the program ran. Run it again.`,
    );
  }

  #set(path: string, managed: Managed | undefined): void {
    if (managed) this.#remember(path, managed);
    else this.#managed.delete(path);
    // Relative, so that the folder can be moved with its store.
    this.ledger.put(MANAGED, this.nameOf(path), managed);
  }

  #remember(path: string, managed: Managed): void {
    this.#managed.set(path, managed);
    this.#children.add(dirname(path), basename(path));
  }
}
