/**
 * Fits `readable-stream`, `string_decoder` and `web-streams-polyfill` to the sandbox while they are bundled.
 *
 * A variable that a module fills on first use is state there: the step that fills it would make every later user of
 * streams stale. Guarded by test/executor/stdlib/streams-replay.test.ts.
 */
import { readFileSync } from "node:fs";
import type { Plugin } from "esbuild";

const EDITS: [found: RegExp, replacement: string][] = [
  [/^let (addAbortListener|duplexify|PassThrough|Readable|webStreamsAdapters)\n/gm, ""],
  [/addAbortListener = addAbortListener \|\|/g, "const addAbortListener ="],
  [/if \(!(\w+)\) \{\s+\1 = (require\(.*\))\s+\}/g, "const $1 = $2"],
  [/if \(webStreamsAdapters === undefined\).*\s+return webStreamsAdapters/g, "return require('esg:stream-bridges')"],
  [/let (\w+)=e=>\{if\(typeof queueMicrotask.*?return \1\(e\)\}/g, "const $1=e=>queueMicrotask(e)"],
  [/let (\w+)=e=>\(\1=typeof e\.transfer.*?,(\w+)=e=>\(\2=.*?,\2\(e\)\)/g, "const $1=e=>e.transfer(),$2=e=>e.detached"],
  // The sandbox has its own of these.
  [/globalThis\.(Abort\w+) \|\| require\('abort-controller'\)\.\w+/g, "require('esg:abort').$1"],
  [/require\('(process|string_decoder)\/'\)/g, "require('node:$1')"],
  [/require\('safe-buffer'\)/g, "require('node:buffer')"],
  [/require\('\.\/util\/inspect'\)/g, "require('esg:host')"],
  // Node now takes any view as a chunk.
  [/Stream\._isUint8Array\(chunk\)/g, "ArrayBuffer.isView(chunk)"],
  [/\['string', 'Buffer', 'Uint8Array'\]/g, "['string', 'Buffer', 'TypedArray', 'DataView']"],
  // The package garbles this message.
  [/let msg(\s+const len = args\.length\s+args = .*)\.join\(' or '\)/g, "let msg = ''$1"],
  // In Node, an error's code is its own property.
  [/super\(getMessage\(code, message, args\)\)/g, "$&; this.code = code"],
];

export const streamPackages: Plugin = {
  name: "stream-packages",
  setup(hooks): void {
    const unused = new Set(EDITS);
    hooks.onLoad(
      { filter: /node_modules.(readable-stream.lib|string_decoder.lib|web-streams-polyfill.dist).*js$/ },
      ({ path }) => {
        let contents = readFileSync(path, "utf8");
        for (const edit of EDITS) {
          const edited = contents.replace(...edit);
          if (edited !== contents) unused.delete(edit);
          contents = edited;
        }
        return { contents };
      },
    );
    hooks.onEnd(() => ({
      errors: [...unused].map(([found]) => ({
        text: `Nothing matches ${found} now. Update scripts/stream-packages.ts.`,
      })),
    }));
  },
};
