import * as sync from "./fs-sync.ts";

/** The work is done at once, so that files change in the order of the calls on every run. */
function promised<Args extends unknown[], Result>(work: (...args: Args) => Result): (...args: Args) => Promise<Result> {
  return async (...args) => work(...args);
}

export const constants = sync.constants;
export const access = promised(sync.accessSync);
export const appendFile = promised(sync.appendFileSync);
export const chmod = promised(sync.chmodSync);
export const copyFile = promised(sync.copyFileSync);
export const cp = promised(sync.cpSync);
export const lstat = promised(sync.lstatSync);
export const mkdir = promised(sync.mkdirSync);
export const readdir = promised(sync.readdirSync);
export const readFile = promised(sync.readFileSync);
export const realpath = promised(sync.realpathSync);
export const rename = promised(sync.renameSync);
export const rm = promised(sync.rmSync);
export const rmdir = promised(sync.rmdirSync);
export const stat = promised(sync.statSync);
export const unlink = promised(sync.unlinkSync);
export const writeFile = promised(sync.writeFileSync);

export default {
  constants,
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
