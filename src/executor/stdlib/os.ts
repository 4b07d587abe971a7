/**
 * One made-up machine, so that a result tells nothing of the host and is the same everywhere. The platform is that of
 * `process`, and the folders follow the environment as they do in Node, so only where a variable is granted.
 */
export const EOL = "\n";
export const devNull = "/dev/null";

const SYSTEMS: Record<string, string> = { darwin: "Darwin", win32: "Windows_NT" };
const MEMORY_BYTES = 2 ** 30;

export const platform = (): string => process.platform;
export const arch = (): string => process.arch;
export const type = (): string => SYSTEMS[platform()] ?? "Linux";
export const machine = (): string => (arch() === "x64" ? "x86_64" : arch());
export const release = (): string => "0.0.0";
export const version = (): string => "esg";
export const endianness = (): string => "LE";
export const hostname = (): string => "localhost";
export const homedir = (): string => process.env.HOME ?? "/home/user";
export const tmpdir = (): string => (process.env.TMPDIR || "/tmp").replace(/(?<=.)\/$/, "");
export const userInfo = (): object => ({ uid: 1000, gid: 1000, username: "user", homedir: homedir(), shell: null });
export const availableParallelism = (): number => 1;
export const cpus = (): object[] => [{ model: "esg", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }];
export const totalmem = (): number => MEMORY_BYTES;
export const freemem = (): number => MEMORY_BYTES;
export const loadavg = (): number[] => [0, 0, 0];
export const uptime = (): number => 0;
export const networkInterfaces = (): object => ({});
export const getPriority = (): number => 0;
