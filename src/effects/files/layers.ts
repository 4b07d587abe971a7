/** Turns what a step did into layers. */
import { hashOf } from "../../core/hash.ts";
import type { Step } from "../../core/step.ts";
import { changedMeanwhile } from "./contents.ts";
import { type FileHistory, type FileLayer, finalOf, isTouched, withLayer, withoutGone } from "./history.ts";
import { inputKey, inputKeysOf } from "./inputs.ts";
import type { FsNode } from "./nodes.ts";
import type { FileProgress } from "./progress.ts";
import type { FileState, FileWriter } from "./state.ts";
import type { FileSystemView } from "./view.ts";

/** Only a step that runs may write over a hand edit, and one that was not edited only if it is replayed or writes something else. */
export type StepVisit = "reused" | "ran" | "replayed";

/** Moves past a step that leaves its files as they were. */
export function keepLayers(progress: FileProgress, step: Step): void {
  const { state, files } = progress;
  for (const name of state.writers.get(step.key)?.names ?? []) {
    const history = state.history(files.pathOf(name));
    const layer = history?.layers.find((layer) => layer.step === step.key && !layer.retired);
    if (history && layer) state.setHistory(files.pathOf(name), withLayer(history, layer, progress.standingOf));
  }
  progress.passed.add(step.key);
}

/** Moves past a step that succeeded. If it throws, no layer has changed. */
export async function addLayers(view: FileSystemView, step: Step, digest: string, visit: StepVisit): Promise<void> {
  const { progress, files } = view;
  const { state } = progress;
  const writer = state.writers.get(step.key);
  const code = hashOf(step.source);
  const isSame =
    writer?.digest === digest &&
    (visit === "reused" || (visit === "ran" && writer.code === code && view.renewed.size === 0));
  // Removing a folder again may reach more than it did: what other steps have put back, but not what the user has added.
  const reached = [...view.changes.keys()].filter((path) => !isSame || isOnlyTheProgramsWork(state.history(path)));
  const names = [...new Set([...(isSame ? writer.names : []), ...reached.map((path) => files.nameOf(path))])];
  const histories = new Map<string, FileHistory>();
  for (const path of names.map((name) => files.pathOf(name))) {
    if (!view.changes.has(path) || (isSame && ownLayerOf(view, path))) continue;
    histories.set(path, await planHistory(view, step, path, visit));
  }
  for (const path of view.renewed.keys()) {
    const history = view.historyOf(path);
    if (history && !histories.has(path)) histories.set(path, history);
  }
  for (const [path, history] of histories)
    histories.set(path, { ...history, original: await files.contents.keep(history.original) });
  for (const [path, history] of histories) state.setHistory(path, history);
  for (const path of view.renewed.keys()) progress.renewed.add(path);

  // Retired layers stay until the pass ends, as a later step may turn out to have taken over their code.
  const unwritten = isSame ? [] : (writer?.names ?? []).filter((name) => !view.changes.has(files.pathOf(name)));
  const retired = unwritten.filter((name) => retireLayer(state, files.pathOf(name), step.key));
  if (isSame) {
    progress.confirmed.add(step.key);
    if (names.length > writer.names.length)
      state.writers.set(step.key, { ...(state.writers.get(step.key) as FileWriter), names });
  } else if (writer || names.length > 0) {
    progress.applied.add(step.key);
    state.writers.set(step.key, { id: step.id, code, digest, names: [...names, ...retired] });
  }
  keepLayers(progress, step);
}

const isOnlyTheProgramsWork = (history: FileHistory | undefined): boolean =>
  !!history?.layers.length && !isTouched(history);

/** Returns whether the step had one. */
export function retireLayer(state: FileState, path: string, stepKey: string): boolean {
  const history = state.history(path);
  if (!history?.layers.some(({ step }) => step === stepKey)) return false;
  const layers = history.layers.map((layer) => (layer.step === stepKey ? { ...layer, retired: true } : layer));
  state.setHistory(path, { ...history, layers });
  return true;
}

export function ownLayerOf(view: FileSystemView, path: string): FileLayer | undefined {
  return view.historyOf(path)?.layers.find(({ step, retired }) => step === view.stepKey && !retired);
}

async function planHistory(view: FileSystemView, step: Step, path: string, visit: StepVisit): Promise<FileHistory> {
  const { progress, files } = view;
  const { contents } = files;
  const name = files.nameOf(path);
  const isRead = (key: string): boolean => view.inputs.has(key) || progress.inputs.has(key);
  let layer: FileLayer = { step: step.key, ...(await describeChange(view, path)) };
  if (inputKeysOf(name).some(isRead)) layer = { ...layer, derived: true };

  // An append can go on top of what somebody has just written. Anything else would undo it.
  let history: FileHistory;
  if (progress.state.history(path)) {
    const isChanged = await progress.absorbHandEdit(path);
    if ((isChanged && !view.appended.has(path)) || !progress.state.history(path)) throw changedMeanwhile(name);
    history = view.historyOf(path) as FileHistory;
  } else {
    const [found, now] = [view.found.get(path) as FsNode, files.disk.inspect(path)];
    const onDisk = contents.fingerprintOnDisk(now);
    if (onDisk !== contents.fingerprintOnDisk(found) && !view.appended.has(path)) throw changedMeanwhile(name);
    history = { original: now, layers: [], onDisk: [onDisk], modeOnDisk: now.mode };
  }

  const stored = progress.state.history(path);
  const old = ownLayerOf(view, path);
  const isEqual = async (a: FsNode | undefined, b: FsNode | undefined): Promise<boolean> =>
    !!a && !!b && (await contents.fingerprintOf(a)) === (await contents.fingerprintOf(b));
  if (old?.added && old.added.hash === layer.added?.hash && old.mode === layer.mode) layer = old;
  if (layer.after && stored && isTouched(stored) && !(await isEqual(finalOf(stored), layer.after))) {
    const isBuiltOn = isRead(inputKey("content", name)) || view.inputs.has(inputKey("output", name));
    if (visit === "reused" && !isBuiltOn) layer = { ...layer, edited: await contents.keep(finalOf(stored)) };
    else if (!progress.trial && (!isBuiltOn || old?.edited)) {
      files.warnings.add(
        `${name} was changed by hand, and ${step.id} has written over it. It comes back if no step writes it.`,
      );
    }
  }
  const isReclaimed = view.reclaimed.has(path) || progress.reclaimed.has(path);
  history = withLayer(withoutGone(history, progress.standingOf, isReclaimed), layer, progress.standingOf);
  if (!layer.after || (await isEqual(old?.after, layer.after))) return history;
  // What later steps made of the old content has gone with it.
  return {
    ...history,
    layers: history.layers.slice(0, history.layers.findIndex(({ step }) => step === layer.step) + 1),
  };
}

async function describeChange(
  view: FileSystemView,
  path: string,
): Promise<Pick<FileLayer, "after" | "added" | "mode">> {
  const { contents } = view.files;
  const [before, after] = [view.before(path), view.changes.get(path) as FsNode];
  const mode = after.mode === before.mode ? undefined : after.mode;
  const pieces = view.appended.get(path);
  if (pieces) return { added: contents.keepBytes(await contents.join(pieces)), mode };
  // Reading a file and writing it back with more at its end is appending.
  const wasRead = view.inputs.has(inputKey("content", view.files.nameOf(path)));
  if (wasRead && before.type === "file" && after.type === "file" && after.content.size > before.content.size) {
    const bytes = await contents.bytesOf(after.content);
    if (hashOf(bytes.subarray(0, before.content.size)) === (await contents.hashOf(before.content))) {
      return { added: contents.keepBytes(bytes.subarray(before.content.size)), mode };
    }
  }
  return { after: await contents.keep(after) };
}
