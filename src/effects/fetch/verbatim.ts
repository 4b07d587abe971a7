/** Sends a request for `node:http`. Unlike `fetch`, it adds no headers of its own, and leaves the body as it came. */
import type { IncomingMessage } from "node:http";
import { pipeline, Readable, type Transform } from "node:stream";
import type { IncomingReply, OutgoingRequest } from "../secrets/send.ts";

/** The body is sent whole, on a connection of the host's, so a step has no say in these. */
const OF_THE_CONNECTION = ["content-length", "transfer-encoding", "expect", "upgrade", "trailer"];

export interface VerbatimReply extends IncomingReply {
  /** In the server's own order and spelling. */
  rawHeaders: [string, string][];
}

/** With `decodes`, a compressed body is expanded after all, as it must be if it is to be searched for secrets. */
export async function sendVerbatim(url: URL, request: OutgoingRequest, decodes: boolean): Promise<VerbatimReply> {
  const { method, body, signal } = request;
  const headers = Object.fromEntries([...request.headers].filter(([name]) => !OF_THE_CONNECTION.includes(name)));
  if (body) headers["content-length"] = String(body.length);
  const client = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    client
      .request(url, { method, headers, signal: signal ?? undefined }, resolve)
      .on("error", reject)
      .on("close", () => reject(new Error("the server closed the connection without an answer")))
      .end(body);
  });
  const decoders = decodes && method !== "HEAD" ? await decodersFor(response.headers["content-encoding"]) : [];
  const rawHeaders = response.rawHeaders
    .flatMap((name, index, all): [string, string][] => (index % 2 ? [] : [[name, all[index + 1] as string]]))
    .filter(([name]) => decoders.length === 0 || !/^content-(?:encoding|length)$/i.test(name));
  // An error reaches the reader through the last stream.
  if (decoders.length > 0) pipeline([response, ...decoders], () => {});
  return {
    status: response.statusCode as number,
    statusText: response.statusMessage ?? "",
    headers: new Headers(rawHeaders),
    rawHeaders,
    body: Readable.toWeb(decoders.at(-1) ?? response) as Response["body"],
  };
}

async function decodersFor(encodings = ""): Promise<Transform[]> {
  const zlib = await import("node:zlib");
  const names = encodings.toLowerCase().match(/[^\s,]+/g) ?? [];
  const applied = names.filter((name) => name !== "identity");
  if (applied.length > 5) throw new Error("the response has more than 5 content encodings");
  // Without this, an empty body would be an error.
  const lenient = { finishFlush: zlib.constants.Z_SYNC_FLUSH };
  return applied.reverse().flatMap((name): Transform[] => {
    if (/^(?:(?:x-)?gzip|deflate)$/.test(name)) return [zlib.createUnzip(lenient)];
    if (name === "br") return [zlib.createBrotliDecompress({ finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH })];
    return name === "zstd" ? [zlib.createZstdDecompress()] : [];
  });
}
