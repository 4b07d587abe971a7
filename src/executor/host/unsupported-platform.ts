import { EsgError } from "../../core/errors.ts";

/** What Node prints where isolated-vm has no binary, or one that this system cannot load. */
const NO_BINARY =
  /No native build was found for|NODE_MODULE_VERSION|version `(?:GLIBC|GLIBCXX|CXXABI)_[\d.]+' not found/;

/** The error for a sandbox that did not start with these words, if the cause is the platform. */
export function findUnsupportedPlatform(printed: string): EsgError | undefined {
  if (!NO_BINARY.test(printed)) return undefined;
  const { version, platform, arch } = process;
  return new EsgError(
    "unsupported-platform",
    `The sandbox cannot run here: isolated-vm has no binary that loads in Node ${version} on this ${platform}-${arch} system. ` +
      "Use Node 24 or 26 on Linux (x64 or arm64, with musl or glibc 2.34 or later), macOS on Apple silicon, or Windows x64.",
  );
}
