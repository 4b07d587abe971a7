/**
 * WebAssembly, made replayable. Its objects cannot be read, so the heap takes them for opaque, and so must it take a
 * memory's buffer: a copy of that would no longer be the memory. Guarded by test/executor/web-assembly.test.ts.
 */
import type { AnyFunction, KernelApi } from "../realm-api.ts";
import { apply, construct, getOwnPropertyDescriptor, native, realGlobal, replaceConstructor, wrap } from "./natives.ts";

type Maker = AnyFunction & { prototype: object };

const PAGE_BYTES = 65_536;

export function installWebAssembly({ notes, useWebAssembly }: KernelApi): void {
  const wasm = realGlobal.WebAssembly as Record<"Module" | "Instance" | "Memory" | "Table", Maker>;
  const { Module, Instance, Memory } = wasm;
  const { Promise: NativePromise, TypeError: NativeTypeError } = native;
  const nextTurn = realGlobal.setImmediate as AnyFunction;
  const getterOf = (holder: object, key: string): AnyFunction => getOwnPropertyDescriptor(holder, key)?.get as never;
  const bufferOf = getterOf(Memory.prototype, "buffer");
  const lengthOf = getterOf(DataView.prototype, "byteLength");
  const sizeOf = (memory: unknown): number => apply(lengthOf, new native.DataView(apply(bufferOf, memory, [])), []);
  const { exports: exportsOf } = Module as unknown as { exports: AnyFunction };

  // Pages cost nothing until they are written to, so a memory is measured after it has been made.
  const make = (Kind: Maker, args: unknown[], target: Maker = Kind): object => {
    useWebAssembly(0);
    const made = construct(Kind, args, target);
    if (Kind === Memory) useWebAssembly(sizeOf(made));
    return made;
  };
  for (const Kind of [Module, Instance, Memory, wasm.Table]) {
    replaceConstructor(wasm, Kind, function (...args: unknown[]): object {
      return new.target ? make(Kind, args, new.target as never) : Kind();
    });
  }
  wrap(Memory.prototype, "grow", (original, self, args) => {
    const pages = apply(original, self, args);
    if (sizeOf(self) > pages * PAGE_BYTES) useWebAssembly(sizeOf(self));
    return pages;
  });

  const marked = (original: AnyFunction, self: unknown, args: unknown[]): unknown => {
    const buffer = apply(original, self, args);
    notes.opaque(buffer, "the buffer of a WebAssembly memory");
    return buffer;
  };
  wrap(Memory.prototype, "buffer", marked, "get");
  wrap(Memory.prototype, "toFixedLengthBuffer", marked);
  wrap(Memory.prototype, "toResizableBuffer", marked);

  // V8 would compile on another thread and end at any time. Here the work is done at once, and told on the next turn.
  const later = (): Promise<void> => new NativePromise((resolve) => nextTurn(resolve));
  const isModule = (source: unknown): boolean => {
    try {
      return !!exportsOf(source);
    } catch {
      return false;
    }
  };
  const compile = async (bytes: unknown): Promise<object> => {
    try {
      return make(Module, [bytes]);
    } finally {
      await later();
    }
  };
  const instantiate = async (source: unknown, imports: unknown): Promise<object> => {
    if (isModule(source)) return make(Instance, [source, imports]);
    const module = await compile(source);
    return { module, instance: make(Instance, [module, imports]) };
  };
  const download = async (source: unknown): Promise<unknown> => {
    const response = (await source) as Response | undefined;
    if (typeof response?.arrayBuffer !== "function")
      throw new NativeTypeError('The "source" argument must be a Response, or a promise of one');
    const type = response.headers.get("content-type");
    if (type !== "application/wasm")
      throw new NativeTypeError(`WebAssembly response has unsupported MIME type '${type}'`);
    if (!response.ok) throw new NativeTypeError(`WebAssembly response has status code ${response.status}`);
    return response.arrayBuffer();
  };
  Object.assign(wasm, {
    compile,
    instantiate,
    compileStreaming: async (source: unknown): Promise<object> => compile(await download(source)),
    instantiateStreaming: async (source: unknown, imports: unknown): Promise<object> =>
      instantiate(await download(source), imports),
  });
}
