import { basename, dirname, isAbsolute, join, parse, sep } from "node:path";
import type { Files } from "./files.ts";
import { ABSENT, asFileError, Children, FileError, type Node } from "./nodes.ts";

export interface Place {
  /** With every link resolved. */
  path: string;
  node: Node;
  /** Why the path cannot be reached. It is told only to a step that holds the grant. */
  obstacle?: FileError;
}

const MAX_LINKS = 40;
const SEPARATORS = sep === "/" ? "/" : /[\\/]/;

/** The file system as a step sees it: its own changes, over those of earlier steps, over the originals. */
export class View {
  readonly files: Files;
  readonly changes = new Map<string, Node>();
  /** The paths whose state on disk was an input. */
  readonly watched = new Set<string>();
  /** The paths whose original content was read. */
  readonly consumed = new Set<string>();
  readonly #children = new Children();
  readonly #parent: View | undefined;

  constructor(files: Files, parent?: View) {
    this.files = files;
    this.#parent = parent;
  }

  changed(path: string): Node | undefined {
    return this.changes.get(path) ?? this.#parent?.changed(path);
  }

  at(path: string): Node {
    return this.changed(path) ?? this.files.original(path);
  }

  set(path: string, node: Node): void {
    this.changes.set(path, node);
    this.#children.add(dirname(path), basename(path));
  }

  merge(fork: View): void {
    for (const [path, node] of fork.changes) this.set(path, node);
    for (const path of fork.consumed) this.consumed.add(path);
  }

  /** What a folder holds, in order of name. */
  list(folder: string): [name: string, node: Node][] {
    const names = new Set(this.files.namesIn(folder));
    for (let view: View | undefined = this; view; view = view.#parent) {
      for (const name of view.#children.of(folder)) names.add(name);
    }
    return [...names]
      .sort()
      .filter((name) => !this.files.access.isHidden(join(folder, name)))
      .map((name): [string, Node] => [name, this.at(join(folder, name))])
      .filter(([, node]) => node.type !== "absent");
  }

  /** Follows a path as the system would, one name at a time, as steps may have moved or removed links on the way. */
  find(given: string, followLast: boolean): Place {
    const namesOf = (path: string): string[] =>
      path
        .slice(parse(path).root.length)
        .split(SEPARATORS)
        .filter((name) => name !== "" && name !== ".")
        .reverse();
    let path = isAbsolute(given) ? parse(given).root : this.files.access.root;
    let node: Node | undefined;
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
