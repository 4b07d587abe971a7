/** The command line with which bubblewrap gives Node namespaces of its own: no network, no other processes, and few files. */
import { accessSync, constants, lstatSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, sep } from "node:path";

/** Libraries, time zones, and the parts of Node and ICU that distributions keep apart. Not all of /usr: images keep applications in /usr/src. */
const SYSTEM = ["/usr/lib", "/usr/lib64", "/usr/share", "/lib", "/lib64", "/nix/store", "/gnu/store"];

const isWithin = (path: string, folder: string): boolean => path === folder || path.startsWith(folder + sep);

/** Folders that a project controls are passed over, as `npm run` puts them on the PATH. */
export function findBubblewrap(): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !folder.split(sep).includes("node_modules"))
    .map((folder) => join(folder, "bwrap"))
    .find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

let system: { shown: string[]; links: string[] } | undefined;

/** The arguments that come before the command. `zone` is the value of TZ, which may name a file. */
export function bubblewrapArguments(readable: readonly string[], zone = ""): string[] {
  system ??= findSystemFiles();
  const zoneFile = zone.replace(/^:/, "");
  const isOwnZone = isAbsolute(zoneFile) && zoneFile !== "/etc/localtime";
  const paths = [...new Set([...system.shown, ...readable, ...(isOwnZone ? [zoneFile] : [])])];
  const outermost = paths.filter((path) => !paths.some((other) => other !== path && isWithin(path, other)));
  return [
    ...["--unshare-all", "--die-with-parent"],
    // Started by root, the process would otherwise keep the power to mount its files again for writing.
    ...["--cap-drop", "ALL"],
    ...outermost.flatMap((path) => ["--ro-bind-try", path, path]),
    ...system.links,
    // The C library finds Node's own libraries and the bounds of the stack there. It lists only these processes.
    ...["--proc", "/proc", "--remount-ro", "/proc"],
    ...["--remount-ro", "/", "--chdir", "/", "--"],
  ];
}

function findSystemFiles(): { shown: string[]; links: string[] } {
  const shown = [process.execPath, "/etc/ld.so.cache", ...findLibraryFolders()];
  const links: string[] = [];
  for (const path of SYSTEM) {
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (found?.isSymbolicLink()) links.push("--symlink", readlinkSync(path), path);
    else if (found) shown.push(path);
  }
  // ICU takes the name of the time zone from where this link leads, so it must stay a link.
  if (statSync("/etc/localtime", { throwIfNoEntry: false })) {
    const zone = realpathSync("/etc/localtime");
    shown.push(zone);
    if (zone !== "/etc/localtime") links.push("--symlink", zone, "/etc/localtime");
  }
  return { shown, links };
}

/** The `lib` folders from which this very Node has loaded libraries. conda's Node, for one, has its own. */
function findLibraryFolders(): string[] {
  const libraries = readFileSync("/proc/self/maps", "utf8").match(/(?<= )\/.*\.so(?:\.[\d.]+)?$/gm) ?? [];
  return [...new Set(libraries.map((path) => dirname(path)))].filter(
    (folder) =>
      /^lib(?:64)?$/.test(basename(folder)) &&
      !folder.split(sep).includes("node_modules") &&
      !SYSTEM.some((known) => isWithin(folder, known)),
  );
}
