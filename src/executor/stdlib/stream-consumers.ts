import { Buffer } from "node:buffer";

type Chunks = AsyncIterable<string | Uint8Array | ArrayBuffer>;

export async function buffer(stream: Chunks): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  for await (const chunk of stream) {
    if (ArrayBuffer.isView(chunk)) parts.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength));
    else parts.push(chunk instanceof ArrayBuffer ? Buffer.from(chunk) : Buffer.from(`${chunk}`));
  }
  return Buffer.concat(parts);
}

export async function bytes(stream: Chunks): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await buffer(stream));
}

export async function arrayBuffer(stream: Chunks): Promise<ArrayBuffer> {
  return (await bytes(stream)).buffer;
}

export async function blob(stream: Chunks): Promise<Blob> {
  return new Blob([await bytes(stream)]);
}

export async function text(stream: Chunks): Promise<string> {
  const decoder = new TextDecoder();
  let all = "";
  for await (const chunk of stream) all += typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true });
  return all + decoder.decode();
}

export async function json(stream: Chunks): Promise<unknown> {
  return JSON.parse(await text(stream));
}
