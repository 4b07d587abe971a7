/** The file in which Jupyter tells a kernel where to listen, and the key that signs messages. */
import { getHashes } from "node:crypto";
import { readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { EsgError, messageOf } from "../../core/errors.ts";

const CHANNELS = ["shell", "control", "iopub", "stdin", "hb"] as const;
export type Channel = (typeof CHANNELS)[number];

export interface ConnectionInfo {
  addresses: Record<Channel, string>;
  ipv6: boolean;
  key: string;
  algorithm: string;
}

/** Nothing has a default: the kernel listens only where the file says. */
export function readConnection(path: string): ConnectionInfo {
  const refuse = (why: string): EsgError =>
    new EsgError("bad-connection-file", `The connection file ${path} ${why}. Let Jupyter start the kernel.`);
  let file: Record<string, unknown>;
  try {
    file = { ...JSON.parse(readFileSync(path, "utf8")) };
  } catch (error) {
    // A parser's message could quote the key.
    throw refuse(error instanceof SyntaxError ? "is not JSON" : `cannot be read: ${messageOf(error)}`);
  }
  const { transport, ip, key, signature_scheme: scheme } = file;
  if (transport !== "tcp" && transport !== "ipc") throw refuse('has no transport "tcp" or "ipc"');
  if (typeof ip !== "string" || ip === "") throw refuse('has no "ip"');
  if (typeof key !== "string" || key === "") throw refuse("has no key, so anyone could run code in the kernel");
  const algorithm = /^hmac-(.+)$/.exec(String(scheme))?.[1];
  if (!algorithm || !getHashes().includes(algorithm)) throw refuse('has no signature scheme such as "hmac-sha256"');

  const ipv6 = transport === "tcp" && isIPv6(ip);
  const addresses = CHANNELS.map((channel) => {
    const port = file[`${channel}_port`];
    if (typeof port !== "number" || !Number.isInteger(port) || port < 1 || port > 65_535) {
      throw refuse(`has no "${channel}_port" from 1 to 65535`);
    }
    return [channel, transport === "ipc" ? `ipc://${ip}-${port}` : `tcp://${ipv6 ? `[${ip}]` : ip}:${port}`];
  });
  return { addresses: Object.fromEntries(addresses), ipv6, key, algorithm };
}
