declare module "readable-stream/lib/stream.js" {
  export { default } from "node:stream";
}

declare module "readable-stream/lib/internal/streams/duplexify.js" {}

declare module "string_decoder/lib/string_decoder.js" {
  export interface PackageDecoder {
    encoding: string;
    lastChar: Buffer;
    lastNeed: number;
    lastTotal: number;
    write(chunk: Buffer): string;
    end(): string;
  }
  const implementation: { StringDecoder: new (encoding?: string) => PackageDecoder };
  export default implementation;
}
