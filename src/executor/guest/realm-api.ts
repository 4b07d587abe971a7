/**
 * The isolate holds two realms. Steps run in one, and may replace any built-in there. The kernel, which tracks them, runs
 * in the other, on built-ins that no step can reach. This is what each gives the other.
 */

// biome-ignore lint/suspicious/noExplicitAny: stands for functions of every signature
export type AnyFunction = (...args: any[]) => any;

export interface PrivateFields {
  read(object: object): unknown[];
  write(object: object, values: unknown[]): void;
}

/** Written by the compiler into each class's first static block. */
export interface ClassHooks {
  derived: boolean;
  /** Its constructor has a `return`. */
  returns?: boolean;
  reveal?: () => unknown[];
  evaluate?: (script: string) => unknown;
  statics?: PrivateFields;
  owns?: (object: object) => boolean;
  fields?: PrivateFields;
  /** The private methods that are used as values, given the class and an instance. */
  methods?: (maker: object, instance?: object) => AnyFunction[];
}

/** A captured variable that several closures share. */
export interface ClosureCell {
  $esg: unknown;
}

/** "live" is an import that follows a variable of its module. Its value is an object that holds the getter. */
export type DeclarationKind = "let" | "const" | "var" | "live";

export interface KernelApi {
  names: {
    load(name: string): void;
    assign(name: string, value: unknown, strict: boolean): void;
    store(name: string, value: unknown, strict: boolean): void;
    update(name: string): void;
    declare(name: string, kind: DeclarationKind, value: unknown): void;
    hoist(name: string): void;
    remove(name: string): boolean;
    /** The step's `let`, `const` and `class` names, with commas between them. */
    reserve(names: string): void;
    /** A global, for a module. */
    needShared(name: string): unknown;
    hot(name: string): unknown;
  };
  /** The traps of `globalThis` for steps and for modules, and of the proxy behind the real global object. */
  globalTraps: ProxyHandler<object>;
  moduleTraps: ProxyHandler<object>;
  fallbackTraps: ProxyHandler<object>;
  notes: {
    /** Its properties may no longer all be ordinary. */
    redefined(object: unknown): void;
    /** Its prototype is about to change. */
    reparented(object: unknown, prototype: unknown): void;
    /** `maker` made it on behalf of another constructor, so its prototype may not tell what it is. */
    constructed(object: object, maker: object, newTarget: object): void;
    /** It is about to be given the private members of `maker`. Returns a prototype with which that is never news. */
    stamped(object: object, maker: AnyFunction): object | undefined;
    /** What a built-in was made from. */
    madeFrom(
      object: object,
      kind: "proxy" | "bound" | "weak-ref" | "finalizer" | "intl",
      parts: ArrayLike<unknown>,
    ): void;
    opaque(object: object, what: string): void;
    cell(cell: ClosureCell): void;
    weakEntry(collection: object, key: unknown, value: unknown, present: boolean): void;
    /** A Map or Set is about to lose a key, or all of them. Told afterwards, a full stack could keep it from the kernel. */
    deleted(collection: object, key: unknown): void;
    cleared(collection: object): void;
    literal(object: object): void;
    /** A module has the real global object, and through it the variables that the step has loaded. */
    globalHeld(): void;
    class(maker: AnyFunction, hooks: ClassHooks): void;
  };
  writes: {
    /** It may be about to change. Returns whether the log is still worth keeping. */
    note(object: unknown): boolean;
    /** How many more writes may be reported before asking again. 0 turns the log off for the rest of the step. */
    allowMore(): number;
  };
  reveal(list: () => unknown[]): void;
  sourceOf(fn: unknown, nativeText: string): string;
  compileFunction(source: string): AnyFunction;
  formatStack(error: object, sites: ArrayLike<NodeJS.CallSite>): string;
  scrub(error: unknown): void;
  thrown(value: unknown, offset: number): void;
  /** The step's last statement has run. */
  done(): void;
  setResult(value: unknown): void;
  require(specifier: string, from: string | null): unknown;
  resolve(specifier: string, from: string | null, isRequired: boolean): string;
  unload(id: string): void;
  /** Gives the function to put on a built-in in place of `patch`. */
  detach(patch: AnyFunction): AnyFunction;
  readPatch(name: string): AnyFunction;
  /** Gives a promise if the module, or one that it imports, is still awaiting at its top level. */
  startImport(specifier: string, from: string | null): Promise<void> | undefined;
  imported(specifier: string, name: string, from: string | null): unknown;
  /** The getter behind an export of an ES module that a step has imported. */
  findExportGetter(specifier: string, name: string): (() => unknown) | undefined;
  now(): number;
  stopwatch(): number;
  randomHex(stream: "math" | "crypto", count: number): string;
  console(method: string, args: ArrayLike<unknown>): void;
  inspect(value: unknown, options?: object): string;
  isProxy(value: unknown): boolean;
  format(args: ArrayLike<unknown>, options?: object): string;
  inspectDefaults(changes: object): string;
  write(text: string, stream: "stdout" | "stderr", isBytes: boolean): void;
  timers: {
    add(handle: object, run: () => void, delayMs: number, repeats: boolean): void;
    /** Takes a handle or its number, and returns the handle. */
    clear(handle: unknown): unknown;
    keepAlive(handle: object, keep: boolean): void;
    idOf(handle: object): number;
  };
  /** `bytes` is the size of a memory that has been made or grown, or 0. Past the limit, the step is stopped. */
  useWebAssembly(bytes: number): void;
  fail(error: unknown): void;
  exit(code: number, ends: boolean): void;
  call(kind: string, payload: string, resolve: (answer: string) => void): number;
  cancel(id: number): void;
  callSync(kind: string, payload: string): string;
  compute(service: string, payload: string): string;
}

export interface ModuleRunner {
  requireFrom(module: string): AnyFunction;
  /** Runs what the body of an ES module returned. If that has to wait, it gives a promise, and later calls `ended`. */
  evaluate(
    body: AnyFunction,
    module: { exports: unknown },
    id: string,
    ended: (isLoaded: boolean) => void,
  ): Promise<void> | undefined;
  /** What importing a CommonJS module gives. */
  namespaceOf(exports: unknown): object;
  /** A function that calls the one under a hidden name. */
  standIn(name: string, isConstructor: boolean): AnyFunction;
}

export interface WriteReports {
  begin(): void;
  /** The step has done something after which objects may change without a report. */
  abandon(): void;
  /** Returns whether every write since `begin` was reported. */
  end(): boolean;
}

export interface Realm {
  /** The built-ins as they were before any was wrapped. */
  native: typeof globalThis;
  /** The built-ins that steps see, by name. */
  globals: Record<string, unknown>;
  /** Objects of esg's and of the language's that no global leads to. */
  hidden: Record<string, object>;
  /** Native functions, as they were before any step or wrapper could replace them. */
  originals: {
    arrayValues: AnyFunction;
    bind: AnyFunction;
    promiseThen: AnyFunction;
    captureStackTrace: AnyFunction;
    /** The getter of an error's own `stack`. */
    stackGetter: AnyFunction;
    /** esg's own `Error.prepareStackTrace`. */
    formatStack: unknown;
    intl: Record<string, new (...args: unknown[]) => object>;
  };
  /** The `format` or `compare` of each Intl object. */
  intlMethods: WeakMap<object, AnyFunction>;
  /** Whether step code has awaited the promise, or given it a callback. */
  isHandled(promise: object): boolean;
  /** Only code of its own realm may touch the real global object. */
  real: {
    get(name: string): unknown;
    set(name: string, value: unknown): void;
    define(name: string, descriptor: PropertyDescriptor): void;
    /** Unlike a read-only property, this also refuses an assignment from sloppy code. */
    defineConstant(name: string, value: unknown): void;
    /** Makes the property afresh, so that V8 takes it for a constant until it is next set. */
    renew(name: string, value: unknown): void;
    remove(name: string): void;
    keys(): string[];
  };
  evaluate(script: string): unknown;
  setProbing(probing: boolean): void;
  /** The flags for the kinds of computed key that the step may have assigned to. */
  computedKeys(): number;
  newCell(): ClosureCell;
  newObject(): Record<PropertyKey, unknown>;
  newArray(): unknown[];
  modules: ModuleRunner;
  writeReports: WriteReports;
  beginStep(): void;
}
