/** `esg copy`. */
import { rm } from "node:fs/promises";
import { EsgError } from "../../core/errors.ts";
import { Revisions } from "../../engine/revisions.ts";
import { createProgramFile } from "../../program/program-file.ts";
import { count, printableLine } from "../../render/text.ts";
import { parseLocation } from "../../store/location.ts";
import { copyWorkspace, listWorkspaces, openStore, redact } from "../../store/open.ts";
import type { Store } from "../../store/store.ts";
import type { CommonOptions } from "../common/options.ts";
import { print, printJson } from "../common/output.ts";
import { resolveOptions } from "../common/target.ts";
import { unknownWorkspace } from "./unknown-workspace.ts";

interface Flags extends CommonOptions {
  toStore?: string;
  toName?: string;
  toFile?: string;
}

interface Place {
  store: string | undefined;
  name: string;
}

export async function copy(flags: Flags): Promise<void> {
  const { toStore, toName, toFile } = flags;
  if ((toStore ?? toName ?? toFile) === undefined) {
    throw new EsgError("bad-option", "Say where the copy goes, with --to-store, --to-name or --to-file.");
  }
  const isNamed = flags.store !== undefined || flags.name !== undefined;
  const from = placeOf(
    await resolveOptions(flags, { recall: isNamed ? "file" : "last", fallback: "folder", storeOnly: true }),
  );
  await checkExists(from);
  const source = await openStore(from.store, { name: from.name });
  let created: string | undefined;
  try {
    let to: Place = { store: toStore ?? from.store, name: toName ?? from.name };
    if (toFile !== undefined) {
      created = (await createProgramFile(toFile, (await Revisions.open(source)).program.text)).path;
      to = placeOf(await resolveOptions({ file: toFile, store: toStore, name: toName }, { recall: "nothing" }));
    }
    const copied = await copyTo(source, from, to);
    const store = redact(to.store);
    if (flags.json) return printJson({ store, name: to.name, file: created, ...copied });
    const what = `${count(copied.documents, "record")} and ${count(copied.blobs, "stored value")}`;
    print(printableLine(`Copied ${what} to ${JSON.stringify(to.name)} in ${store}.`));
  } catch (error) {
    if (created) await rm(created);
    throw error;
  } finally {
    await source.close();
  }
}

const placeOf = ({ store, name = "default" }: { store?: string; name?: string }): Place => ({ store, name });

/** Opening a workspace would make it. */
async function checkExists({ store, name }: Place): Promise<void> {
  const names = await listWorkspaces(store);
  if (!names.includes(name)) throw unknownWorkspace(store, name, names);
}

async function copyTo(source: Store, from: Place, to: Place): ReturnType<typeof copyWorkspace> {
  const place = parseLocation(to.store);
  if (place.kind === "memory")
    throw new EsgError("bad-store", "A copy in memory would be lost at once. Give a file or a URL.");
  if (to.name === from.name && JSON.stringify(place) === JSON.stringify(parseLocation(from.store))) {
    throw new EsgError("bad-option", "The copy would be the workspace itself. Give another --to-store or --to-name.");
  }
  const target = await openStore(to.store, { name: to.name });
  try {
    return await copyWorkspace(source, target);
  } finally {
    await target.close();
  }
}
