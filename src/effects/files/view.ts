import { basename, dirname, isAbsolute, join, parse, sep } from "node:path";
import { contains } from "../grants.ts";
import type { WorkspaceFiles } from "./files.ts";
import { appendTo, type FileHistory, finalOf, isGone } from "./history.ts";
import { describeInput, type FileAspect, inputKey } from "./inputs.ts";
import { ABSENT, asFileError, Children, type FileContent, FileError, type FsNode } from "./nodes.ts";
import type { FileProgress } from "./progress.ts";

export interface ResolvedPath {
  /** With every link resolved. */
  path: string;
  node: FsNode;
  /** Why the path cannot be reached. It is told only to a step that holds the grant. */
  obstacle?: FileError;
}

/** Thrown in place of an operation that would destroy a file of the user's. The message describes it. */
export class WithheldChange extends Error {}

const MAX_LINKS = 40;
const SEPARATORS = sep === "/" ? "/" : /[\\/]/;

/**
 * The file system as one attempt at a step sees it: its own changes, over those of earlier steps, over the originals.
 * Nothing in it counts until the step has succeeded.
 */
export class FileSystemView {
  readonly files: WorkspaceFiles;
  readonly progress: FileProgress;
  readonly stepKey: string;
  readonly changes = new Map<string, FsNode>();
  /** For each changed path that was only appended to, the pieces. */
  readonly appended = new Map<string, FileContent[]>();
  /** For each changed path that has no history, what the disk held when it was first changed. */
  readonly found = new Map<string, FsNode>();
  /** The user's files that it has removed, renamed or written over. */
  readonly destroyed: string[] = [];
  /** The paths whose state made a difference to it. */
  readonly observed = new Set<string>();
  /** How to describe each thing that it read. That can wait, and mostly is not needed. */
  readonly inputs = new Map<string, () => string>();
  readonly watched = new Set<string>();
  /** The paths that start from the disk as it is, because of new input, and the folders that hold them. */
  readonly renewed = new Map<string, "whole" | "folder">();
  /** The paths where it takes the place of a step that no longer writes them. */
  readonly reclaimed = new Set<string>();
  /** By path, the type of what it left last time. */
  readonly clashes = new Map<string, FsNode["type"]>();
  /** A path that has been renewed or reclaimed after something came to depend on its state. */
  outdated: string | undefined;
  protectsUserFiles = false;
  /** Told of each thing that is read as the disk has it. */
  onInput: ((key: string, describe: () => string, node: FsNode) => void) | undefined;
  readonly #children = new Children();

  constructor(progress: FileProgress, stepKey: string) {
    this.files = progress.files;
    this.progress = progress;
    this.stepKey = stepKey;
  }

  historyOf(path: string): FileHistory | undefined {
    const history = this.progress.state.history(path);
    const how = this.renewed.get(path);
    return history && how ? this.progress.renewalOf(history, how) : history;
  }

  /** What was at `path` when the step began. */
  before(path: string): FsNode {
    const history = this.historyOf(path);
    if (history) return this.progress.nodeOf(path, history, this.reclaimed.has(path));
    return this.found.get(path) ?? this.files.disk.inspect(path);
  }

  at(path: string): FsNode {
    return this.changes.get(path) ?? this.before(path);
  }

  /** Whether this step or an earlier one has changed it. */
  isWritten(path: string): boolean {
    return this.changes.has(path) || this.progress.hasPassedLayer(this.historyOf(path));
  }

  /** A folder that this step makes can be there already, to hold what was written for earlier input. */
  isOwnFolder(path: string): boolean {
    const history = this.historyOf(path);
    if (!history?.holdsOlder || this.isWritten(path)) return false;
    return history.layers.some(({ step, after }) => step === this.stepKey && after?.type === "directory");
  }

  set(path: string, node: FsNode): void {
    if (!this.changes.has(path) && !this.progress.state.history(path) && !this.found.has(path)) {
      const found = this.files.disk.inspect(path);
      if (found.type === "file") this.files.contents.pin(found.content);
      this.found.set(path, found);
    }
    this.changes.set(path, node);
    this.appended.delete(path);
    this.#children.add(dirname(path), basename(path));
  }

  append({ path, node }: ResolvedPath, piece: FileContent, mode: number): void {
    const pieces = this.changes.has(path) ? this.appended.get(path) : [];
    if (node.type === "file") this.files.contents.pin(node.content);
    this.set(path, appendTo(node, piece, mode));
    pieces?.push(piece);
    if (pieces) this.appended.set(path, pieces);
  }

  /** A change of mode alone counts as appending nothing, since it leaves the content to others. */
  setMode({ path, node }: ResolvedPath, mode: number): void {
    const pieces = this.changes.has(path) ? this.appended.get(path) : [];
    if (node.type === "file") this.files.contents.pin(node.content);
    this.set(path, { ...node, mode });
    if (pieces && node.type === "file") this.appended.set(path, pieces);
  }

  noteInput({ path, node }: ResolvedPath, aspect: FileAspect): void {
    if (this.changes.has(path) && !this.appended.has(path) && aspect !== "list") return;
    this.observed.add(path);
    if (this.isWritten(path) && aspect !== "list") {
      if (aspect !== "type") this.inputs.set(inputKey("output", this.files.nameOf(path)), () => "");
      if (node.type === "file" && !node.own) this.watched.add(path);
      return;
    }
    this.watched.add(path);
    const key = inputKey(aspect, this.files.nameOf(path));
    if (this.inputs.has(key)) return;
    const isTracked = aspect !== "list" && this.progress.state.history(path) !== undefined;
    let value = isTracked ? "" : aspect === "list" ? describeInput(this.files, aspect, path, node) : undefined;
    const describe = (): string => (value ??= describeInput(this.files, aspect, path, node));
    this.inputs.set(key, describe);
    if (!isTracked) this.onInput?.(key, describe, node);
  }

  /** Called before an operation changes anything. */
  noteDestroying({ path, node }: ResolvedPath, verb: "remove" | "rename" | "write over"): void {
    if (node.type === "absent" || node.made) return;
    if (this.protectsUserFiles) throw new WithheldChange(`${verb} ${this.files.nameOf(path)}`);
    this.destroyed.push(path);
  }

  /** Notes where a file is to take the place of a folder that the step cannot see because it left it, or the reverse. */
  noteClash(path: string, type: FsNode["type"]): void {
    const history = this.historyOf(path);
    if (!history || this.isWritten(path) || this.before(path).type !== "absent") return;
    if (history.layers.some(({ step }) => this.progress.applied.has(step))) return;
    const first = finalOf({ ...history, layers: history.layers.slice(0, 1) }).type;
    const clashes = (old: string): boolean => old !== "absent" && (old === "directory") !== (type === "directory");
    if (clashes(first) && clashes(finalOf(history).type)) this.clashes.set(path, first);
  }

  /** Rather than remove what is in the way, esg shows it to the step. A step that ends up leaving the same kind is not in its own way. */
  revealClashes(): void {
    const folders = new Set([...this.changes].flatMap(([path, { type }]) => (type === "absent" ? [] : dirname(path))));
    for (const folder of folders) {
      if (this.changes.has(folder) || folder === dirname(folder)) continue;
      folders.add(dirname(folder));
      const old = this.historyOf(folder)?.layers.find(({ step }) => step === this.stepKey)?.after?.type;
      if ((old === "file" || old === "link") && !this.progress.applied.has(this.stepKey)) this.clashes.set(folder, old);
    }
    for (const [path, old] of this.clashes) {
      if (this.changes.get(path)?.type === old) continue;
      this.outdated ??= path;
      for (const [known] of this.progress.state.histories())
        if (contains(path, known)) this.renewed.set(known, "whole");
    }
  }

  /**
   * Code that appends to a file, or builds on it, may have moved here from a step that has gone. What that step wrote is
   * then replaced, not built on. Returns whether the path's state has changed.
   */
  prepareWrite(path: string, isAppend: boolean): boolean {
    if (this.changes.has(path) || this.reclaimed.has(path)) return false;
    const gone = this.historyOf(path)?.layers.filter((layer) => isGone(this.progress.standingOf(layer)));
    if (!gone?.some(({ derived, added }) => derived || (added && isAppend))) return false;
    const seen = this.before(path);
    this.reclaimed.add(path);
    if (this.before(path) === seen) return false;
    if (this.#isObserved(path)) this.outdated ??= path;
    return true;
  }

  /** Starts from the disk as it is at the paths that a step wrote for earlier input. */
  renewPathsOf(stepKey: string, only?: (path: string) => boolean): void {
    const { state } = this.progress;
    for (const path of this.progress.stalePathsOf(stepKey)) {
      if (this.renewed.get(path) === "whole" || only?.(path) === false) continue;
      if (this.#isObserved(path) || this.isWritten(path)) this.outdated ??= path;
      this.renewed.set(path, "whole");
      for (let above = dirname(path); above !== dirname(above); above = dirname(above)) {
        const history = state.history(above);
        if (!history || this.renewed.has(above) || history.original.type === "directory") continue;
        if (finalOf(history).type !== "directory") continue;
        if (this.#isObserved(above)) this.outdated ??= above;
        this.renewed.set(above, "folder");
      }
    }
  }

  /** What a folder holds, in order of name. */
  list(folder: string): [name: string, node: FsNode][] {
    const names = [this.files.disk.list(folder), this.progress.state.namesIn(folder), this.#children.of(folder)];
    const found: [string, FsNode][] = [];
    for (const name of [...new Set(names.flatMap((some) => [...some]))].sort()) {
      const path = join(folder, name);
      if (this.files.access.isHidden(path)) continue;
      if (!this.changes.has(path)) this.observed.add(path);
      const node = this.at(path);
      if (node.type !== "absent") found.push([name, node]);
    }
    return found;
  }

  #isObserved(path: string): boolean {
    return this.observed.has(path) || this.progress.observed.has(path);
  }

  /** Follows a path as the system would, one name at a time, as steps may have moved or removed links on the way. */
  find(given: string, followLast: boolean): ResolvedPath {
    const namesOf = (path: string): string[] =>
      path
        .slice(parse(path).root.length)
        .split(SEPARATORS)
        .filter((name) => name !== "" && name !== ".")
        .reverse();
    let path = isAbsolute(given) ? parse(given).root : this.files.access.root;
    let node: FsNode | undefined;
    let obstacle = given === "" ? new FileError("ENOENT") : undefined;
    const rest = namesOf(given);
    for (let links = 0, name = rest.pop(); name !== undefined; name = rest.pop()) {
      if (name === "..") {
        // What lies on a detour is not the step's to learn, so the detour never fails.
        [path, node, obstacle] = [dirname(path), undefined, undefined];
        continue;
      }
      try {
        node ??= this.at(path);
        if (node.type !== "directory") obstacle ??= new FileError(node.type === "absent" ? "ENOENT" : "ENOTDIR");
        node = obstacle ? ABSENT : this.at(join(path, name));
      } catch (error) {
        [node, obstacle] = [ABSENT, asFileError(error)];
      }
      if (node.type !== "link" || (rest.length === 0 && !followLast)) path = join(path, name);
      else if (++links > MAX_LINKS) return { path: join(path, name), node: ABSENT, obstacle: new FileError("ELOOP") };
      else {
        rest.push(...namesOf(node.target));
        if (isAbsolute(node.target)) path = parse(node.target).root;
        node = undefined;
      }
    }
    try {
      node ??= this.at(path);
    } catch (error) {
      return { path, node: ABSENT, obstacle: asFileError(error) };
    }
    if (given.endsWith("/") && node.type === "file") obstacle ??= new FileError("ENOTDIR");
    return { path, node: obstacle ? ABSENT : node, obstacle };
  }
}
