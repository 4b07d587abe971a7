import promises from "./fs-promises.ts";
import * as sync from "./fs-sync.ts";

type Callback = (error: unknown, result?: unknown) => void;

function withCallback(work: (...args: never[]) => unknown): (...args: unknown[]) => void {
  return (...args) => {
    const callback = args.pop() as Callback;
    if (typeof callback !== "function") {
      const message = 'The "cb" argument must be of type function. For a promise, import "node:fs/promises".';
      throw Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_TYPE" });
    }
    try {
      const result = work(...(args as never[]));
      Promise.resolve().then(() => (result === undefined ? callback(null) : callback(null, result)));
    } catch (error) {
      Promise.resolve().then(() => callback(error));
    }
  };
}

function unavailable(name: string, instead: string): () => never {
  return () => {
    throw new Error(`fs.${name} is not available in a step, as an open file cannot be replayed. Use ${instead}.`);
  };
}

export * from "./fs-sync.ts";
export { promises };
export const access = withCallback(sync.accessSync);
export const appendFile = withCallback(sync.appendFileSync);
export const chmod = withCallback(sync.chmodSync);
export const copyFile = withCallback(sync.copyFileSync);
export const cp = withCallback(sync.cpSync);
export const lstat = withCallback(sync.lstatSync);
export const mkdir = withCallback(sync.mkdirSync);
export const readdir = withCallback(sync.readdirSync);
export const readFile = withCallback(sync.readFileSync);
export const realpath = withCallback(sync.realpathSync);
export const rename = withCallback(sync.renameSync);
export const rm = withCallback(sync.rmSync);
export const rmdir = withCallback(sync.rmdirSync);
export const stat = withCallback(sync.statSync);
export const unlink = withCallback(sync.unlinkSync);
export const writeFile = withCallback(sync.writeFileSync);
export const createReadStream = unavailable("createReadStream", "fs.readFileSync");
export const createWriteStream = unavailable("createWriteStream", "fs.writeFileSync or fs.appendFileSync");
export const openSync = unavailable("openSync", "fs.readFileSync or fs.writeFileSync");

export function exists(path: string, callback: (exists: boolean) => void): void {
  Promise.resolve(sync.existsSync(path)).then(callback);
}

export default {
  ...sync,
  promises,
  exists,
  createReadStream,
  createWriteStream,
  openSync,
  access,
  appendFile,
  chmod,
  copyFile,
  cp,
  lstat,
  mkdir,
  readdir,
  readFile,
  realpath,
  rename,
  rm,
  rmdir,
  stat,
  unlink,
  writeFile,
};
