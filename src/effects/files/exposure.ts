/** Shows a step's files to the tools that it calls, before the step has succeeded, and takes in what they do to them. */
import { dirname } from "node:path";
import { EsgError } from "../../core/errors.ts";
import { contains } from "../grants.ts";
import { type FileHistory, isTouched } from "./history.ts";
import { inputKey } from "./inputs.ts";
import { type FileChange, type FileChanges, isOpenToTools, type NamedFiles, setWithFolders } from "./named.ts";
import { ABSENT, asFileError, type FsNode, MAX_FILE_BYTES } from "./nodes.ts";
import type { OpenCall } from "./tool-outputs.ts";
import type { FileSystemView } from "./view.ts";

export class Exposure {
  readonly #view: FileSystemView;
  readonly #calls = new Map<NamedFiles, OpenCall>();
  /** The paths where the disk holds what this step sees, and must until the step ends. */
  readonly #shown = new Set<string>();
  #hasShownEarlier = false;
  #isNoted = false;
  #isClosed = false;

  constructor(view: FileSystemView) {
    this.#view = view;
  }

  async findDifference(named: NamedFiles): Promise<string | undefined> {
    const view = this.#view;
    for (const path of this.#pathsOf(named)) {
      if (await this.#differs(path)) return `${view.files.nameOf(path)} is not on disk as the program has it`;
    }
    return undefined;
  }

  async show(named: NamedFiles | undefined, scope: string): Promise<void> {
    const view = this.#view;
    const { files, progress } = view;
    const paths = named ? this.#pathsOf(named) : [];
    if (!progress.trial) {
      const goals = new Map(this.#findEarlier().map((path) => [path, view.before(path)]));
      const inUse = new Set([...this.#calls.values()].flatMap(({ shown }) => Object.keys(shown)));
      for (const path of paths) {
        // Another call may be half-way through changing it.
        if (inUse.has(files.nameOf(path)) && !view.changes.has(path)) continue;
        if (await this.#track(path)) goals.set(path, view.at(path));
      }
      if (goals.size > 0) this.#noteCalls();
      for (const path of goals.keys()) this.#shown.add(path);
      const warnings = await progress.settle(goals, this.#shown);
      for (const path of paths) {
        if (goals.get(path)?.type !== "file" || !(await this.#differs(path))) continue;
        const why = warnings.join(" ") || "It changed meanwhile. Run the program again.";
        throw new EsgError(
          "file-not-written",
          `${files.nameOf(path)} could not be written for a tool, so the call was not made. ${why}`,
        );
      }
    }
    if (!named) return;
    const shown = paths.flatMap((path) => {
      const [name, { fingerprint }] = [files.nameOf(path), this.#inspect(path)];
      return fingerprint === "directory" ? [] : [[name, [fingerprint, named[name]?.at(-1) ?? fingerprint]] as const];
    });
    this.#calls.set(named, { scope, shown: Object.fromEntries(shown) });
    if (progress.trial) return;
    this.#noteCalls();
    await files.buffer.commit();
  }

  async capture(named: NamedFiles): Promise<FileChanges | undefined> {
    const call = this.#calls.get(named);
    if (!call) return undefined;
    const { files } = this.#view;
    const changes: [string, FileChange][] = [];
    for (const [name, [found]] of Object.entries(call.shown)) {
      const path = files.pathOf(name);
      const { node, fingerprint: left } = this.#inspect(path);
      if (left === found || (node.type !== "file" && node.type !== "absent")) continue;
      await files.toolOutputs.noteChange(call, name, left);
      changes.push([name, { found, left, node: await this.#takeIn(path, node, found, left) }]);
    }
    this.#calls.delete(named);
    if (this.#isNoted) this.#noteCalls();
    return changes.length > 0 ? Object.fromEntries(changes) : undefined;
  }

  /** From now on, what a tool does is no part of the step. */
  close(): void {
    this.#isClosed = true;
  }

  /** Leaves the disk as the histories have it. */
  async withdraw(): Promise<void> {
    const { files, progress } = this.#view;
    await progress.settle();
    if (!this.#isNoted) return;
    this.#isNoted = false;
    files.toolOutputs.noteOpenCalls(undefined);
    await files.buffer.commit();
  }

  async #takeIn(path: string, node: FsNode, found: string, left: string): Promise<FsNode | undefined> {
    const view = this.#view;
    const { files, progress } = view;
    const history = progress.state.history(path);
    const isTooLarge = node.type === "file" && node.content.size > MAX_FILE_BYTES;
    if (!files.access.canWrite(path) || isTooLarge || (!history && found !== "absent" && !progress.trial)) {
      const key = inputKey("content", files.nameOf(path));
      view.inputs.set(key, () => left);
      if (progress.state.inputs.has(key)) progress.state.inputs.set(key, left);
      return undefined;
    }
    const made = found === "absent" || view.at(path).made;
    const kept = node.type === "absent" ? ABSENT : await files.contents.keep({ ...node, made, modified: undefined });
    if (this.#isClosed) return kept;
    const base = history ?? { original: found === "absent" ? ABSENT : kept, layers: [] };
    progress.state.setHistory(path, { ...base, onDisk: [left], modeOnDisk: node.mode, pending: true });
    this.#shown.add(path);
    setWithFolders(view, path, kept);
    // The folders that the tool made are not somebody else's work.
    for (let above = dirname(path); view.changes.has(above); above = dirname(above)) {
      const folder = progress.state.history(above) ?? { original: view.found.get(above) ?? ABSENT, layers: [] };
      if (files.disk.inspect(above).type === "directory")
        progress.state.setHistory(above, { ...folder, onDisk: ["directory"], pending: true });
      this.#shown.add(above);
    }
    return kept;
  }

  /** The named paths, what the program has written in the named folders, and the folders above all these. */
  #pathsOf(named: NamedFiles): string[] {
    const view = this.#view;
    const paths = new Set(
      Object.keys(named)
        .map((name) => view.files.pathOf(name))
        .filter((path) => isOpenToTools(view, path)),
    );
    const folders = [...paths].filter((path) => view.find(path, false).node.type === "directory");
    const known =
      folders.length > 0 ? [...view.changes.keys(), ...[...view.progress.state.histories()].map(([path]) => path)] : [];
    for (const path of known)
      if (folders.some((folder) => contains(folder, path)) && view.isWritten(path)) paths.add(path);
    for (const path of paths) if (view.isWritten(dirname(path))) paths.add(dirname(path));
    return [...paths];
  }

  /** A tool may also look at what earlier steps wrote without naming it, so a later step's rewrite of that must make way. */
  #findEarlier(): string[] {
    if (this.#hasShownEarlier) return [];
    this.#hasShownEarlier = true;
    const { progress } = this.#view;
    const isRewritten = ({ layers }: FileHistory): boolean =>
      layers.some((layer) => layer.after && progress.standingOf(layer) !== "passed");
    return [...progress.state.histories()]
      .filter(
        ([path, history]) =>
          isRewritten(history) && !isTouched(history) && progress.hasPassedLayer(this.#view.historyOf(path)),
      )
      .map(([path]) => path);
  }

  /** Gives a path a history if esg may have to write it, or to put back what the tool does to it. Returns whether it has one. */
  async #track(path: string): Promise<boolean> {
    const view = this.#view;
    const { files, progress } = view;
    const history = progress.state.history(path);
    // A folder that a later step makes, or this one made last time, is in nobody's way.
    if (history)
      return view.at(path).type !== "absent" || view.isWritten(path) || this.#inspect(path).fingerprint !== "directory";
    const { node, fingerprint } = this.#inspect(path);
    const canPutBack = node.type === "file" && node.content.size <= MAX_FILE_BYTES && files.access.canWrite(path);
    if (!canPutBack && !view.changes.has(path)) return false;
    await progress.save(path, { original: node, layers: [], onDisk: [fingerprint], modeOnDisk: node.mode });
    return true;
  }

  async #differs(path: string): Promise<boolean> {
    const view = this.#view;
    if (!view.changes.has(path) && !view.historyOf(path)) return false;
    return (await view.files.contents.fingerprintOf(view.at(path))) !== this.#inspect(path).fingerprint;
  }

  #inspect(path: string): { node: FsNode; fingerprint: string } {
    const { disk, contents } = this.#view.files;
    try {
      const node = disk.inspect(path);
      return { node, fingerprint: contents.fingerprintOnDisk(node) };
    } catch (error) {
      return { node: { type: "other" }, fingerprint: asFileError(error).code };
    }
  }

  #noteCalls(): void {
    this.#isNoted = true;
    this.#view.files.toolOutputs.noteOpenCalls([...this.#calls.values()]);
  }
}
