/** The end of a pass: lets go of the files that the program no longer writes, and takes them up again if their step returns. */
import { dirname } from "node:path";
import { type FileHistory, finalOf, isGone, isTouched, withoutGone } from "./history.ts";
import { adoptAsInputs } from "./inputs.ts";
import { ABSENT, asFileError } from "./nodes.ts";
import type { FileProgress } from "./progress.ts";
import type { FormerWriter } from "./state.ts";

export async function finishPass(progress: FileProgress): Promise<void> {
  const { files, state, hasFailure } = progress;
  progress.moveTo();
  const dropped = await dropGoneLayers(progress);
  for (const warning of await progress.settle()) files.warnings.add(warning);

  const released: string[] = [];
  for (const [path, history] of state.histories()) {
    const { original, layers, pending } = history;
    const name = files.nameOf(path);
    const edited = layers.findLast(({ after, edited }) => after && edited);
    if (edited && !isGone(progress.standingOf(edited))) {
      const id = state.writers.get(edited.step)?.id;
      files.warnings.add(
        `${name} was changed by hand, and is left as it is. Delete it, or replay ${id}, to have the program's version.`,
      );
    }
    const before = dropped.get(path);
    if (layers.length > 0 || pending || (hasFailure && !before)) continue;
    // A file that has gone back, or was only shown to a tool, is no news.
    const stays = before
      ? isTouched(before) || original !== before.original
      : original.made || progress.renewed.has(path);
    if (stays && original.type === "file") {
      const why = before && isTouched(before) ? " was changed by hand, so it" : "";
      files.warnings.add(`${name}${why} stays, though the program no longer writes it.`);
    }
    state.setHistory(path, undefined);
    released.push(path);
  }

  for (const [key, writer] of state.writers) {
    if (progress.confirmed.has(key) && writer.stale) state.writers.set(key, { ...writer, stale: undefined });
    if (hasFailure || progress.passed.has(key)) continue;
    const outputs = writer.names.flatMap((name) => outputOf(name, dropped.get(files.pathOf(name))));
    if (outputs.length > 0) state.formerWriters.set(key, { ...writer, outputs });
    state.writers.set(key, undefined);
  }
  for (const [key] of state.inputs) {
    if (state.writers.size === 0 || (!hasFailure && !progress.inputs.has(key))) state.inputs.set(key, undefined);
  }
  adoptAsInputs(files, state, released);
}

/**
 * A step that comes back, as after an undo, and is reused must not append to its own output a second time.
 * The input may have changed meanwhile, so if it runs, it starts from the disk as it is.
 */
export async function takeBackOutputs({ files, state }: FileProgress, stepKey: string): Promise<void> {
  const former = state.formerWriters.get(stepKey);
  if (!former) return;
  const { outputs, ...writer } = former;
  const histories = new Map<string, FileHistory>();
  for (const [name, hash, appendedFrom] of outputs) {
    const path = files.pathOf(name);
    try {
      if (state.history(path) || !files.access.canWrite(path)) continue;
      const found = files.disk.inspect(path);
      if (files.contents.fingerprintOnDisk(found) !== hash) continue;
      const node = await files.contents.keep({ ...found, made: true, modified: undefined });
      const left = { onDisk: [hash], modeOnDisk: node.mode };
      if (node.type === "file" && appendedFrom !== undefined) {
        const bytes = await files.contents.bytesOf(node.content);
        const [before, added] = [bytes.subarray(0, appendedFrom), bytes.subarray(appendedFrom)].map((part) =>
          files.contents.keepBytes(part),
        );
        const original = before?.size ? { ...node, content: before } : ABSENT;
        histories.set(path, { ...left, original, layers: [{ step: stepKey, added, mode: node.mode }] });
      } else histories.set(path, { ...left, original: ABSENT, layers: [{ step: stepKey, after: node }] });
    } catch (error) {
      asFileError(error);
    }
  }
  for (const [path, history] of histories) state.setHistory(path, history);
  state.formerWriters.set(stepKey, undefined);
  state.writers.set(stepKey, { ...writer, stale: true });
}

/** Returns the histories that it changed, as they were. */
async function dropGoneLayers(progress: FileProgress): Promise<Map<string, FileHistory>> {
  const dropped = new Map<string, FileHistory>();
  for (const [path, history] of progress.state.histories()) {
    // While a step fails, it may be the one that has taken over the code of those that have gone.
    if (progress.hasFailure && !progress.reclaimed.has(path)) continue;
    if (!history.layers.some((layer) => isGone(progress.standingOf(layer)))) continue;
    dropped.set(path, history);
    await progress.save(path, withoutGone(history, progress.standingOf, false));
  }
  // Nothing can go back into a folder whose place a file has taken.
  const { state, files } = progress;
  for (const path of [...dropped.keys()].sort((a, b) => a.length - b.length)) {
    const [history, above] = [state.history(path) as FileHistory, state.history(dirname(path))];
    const folder = above ? finalOf(above) : files.disk.inspect(dirname(path));
    if (folder.type === "directory" || history.layers.length > 0 || !history.onDisk.includes("absent")) continue;
    state.setHistory(path, { ...history, original: ABSENT });
  }
  return dropped;
}

function outputOf(name: string, history: FileHistory | undefined): FormerWriter["outputs"] {
  if (history?.layers.length !== 1 || isTouched(history)) return [];
  const { original, layers, onDisk } = history;
  const hash = onDisk[0] as string;
  if (original.type === "absent") return [layers[0]?.added ? [name, hash, 0] : [name, hash]];
  return original.type === "file" && original.made && layers[0]?.added ? [[name, hash, original.content.size]] : [];
}
