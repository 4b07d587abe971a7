/** The messages between the host, the sandbox process and the kernel inside its isolate. All are plain data. */
import type { Call, ClockNews, Clocks, RandomUse, Readings } from "../core/calls.ts";
import type { UnseenReads } from "../core/fields.ts";
import type { OutputPiece, OutputStream } from "../core/output.ts";
import type { StepError } from "../core/report.ts";
import type { Binding, ReadKind } from "../core/state.ts";
import type { CompiledUnit, CutFunctions, FunctionCode, ModuleOrigin } from "./code.ts";

/** A long string, which is stored apart from the chunks that hold it. `hash` is set once it has been. */
export interface StoredString {
  text: string;
  hash?: string;
}

/** A segment's new members, and the changes to its old ones. */
export interface Chunk<Link = string> {
  /** JSON arrays, to be read as one. */
  parts: string[];
  /** The contents of its buffers. */
  bytes?: Uint8Array;
  strings?: StoredString[];
  /** The other segments that it refers to, by position. */
  links: Link[];
}

/** Brings the live heap to the versions that the host wants. Applied in order. */
export type HeapOrder =
  /** Gives ids to the segments that the last step made. */
  | { type: "name"; ids: string[] }
  | { type: "drop"; ids: string[] }
  /** Undoes each segment's last `count` moves. A move is one step's change, or one load. */
  | { type: "undo"; moves: { id: string; count: number }[] }
  | { type: "load"; segments: { id: string; chunks: Chunk[] }[] };

export interface NameInfo {
  lexical?: Binding;
  property?: Binding;
  shared?: Binding;
  blocked?: boolean;
}

export interface StartRequest {
  source: string;
  /** All but a step are rolled back. They differ in how they give their value. */
  mode: "step" | "peek" | "preview" | "clone";
  orders: HeapOrder[];
  /** The built-ins, and what they link to. */
  footprint: string[];
  /** Answers sent ahead, for names in the source and for live segments, to save asking. */
  names: [string, NameInfo][];
  /** What a segment leads to: the first `kept` of the list that the last step was given for it, and then `ids`. */
  ready: [root: string, ids: string[], kept: number][];
  readings: Clocks;
  outputChars: number;
  /** The full comparison is made beside the write log, to test that. */
  checksWrites?: boolean;
}

/** `now` is the step's virtual time in microseconds. "stop" ends the step without running any more of its code. */
export type WakeEvent = { now: number } & (
  | { type: "timer" }
  | { type: "stop" }
  | { type: "answer"; id: number; answer: string }
);

export type SandboxRequest =
  | { type: "start"; start: StartRequest; next?: string; reset: boolean; memoryMb: number; timeoutMs: number }
  | { type: "wake"; wake: WakeEvent; timeoutMs: number }
  /** The deadline has passed while the step was waiting. */
  | { type: "stop" };

/** A module's text, or stored functions that came from it. */
export type ModuleJob = { module: ModuleOrigin } & ({ body: string } | { codes: FunctionCode[] });
export type ModuleUnits = CompiledUnit[] | { error: string };

/** The sandbox process's one argument, as JSON. See host/installation.ts and host/start-cache.ts. */
export interface SandboxLaunch {
  dist: string;
  addon: string;
  packages: Record<string, string>;
  hasCache: boolean;
  hasSnapshot: boolean;
}

/** Asked of the host while the step stands still. */
export interface HostQuestions {
  name: [{ name: string }, NameInfo];
  keys: [object, [name: string, binding: Binding][]];
  /** Undefined if the segment cannot be loaded, only rebuilt. */
  segment: [{ id: string }, { orders: HeapOrder[]; footprint: string[] } | undefined];
  /** `clocks` holds the readings since the last awaited call. An awaited call is answered by its id. */
  call: [{ call: Call; awaited: boolean; clocks?: Partial<Record<keyof Clocks, ClockNews>> }, string | number];
  /** Comes before the real time is first read, which a step that runs ahead of its turn must wait with. */
  clock: [object, undefined];
  /** Comes before the first random value is given out. */
  seeds: [object, Required<Pick<Readings, "seed" | "draws">>];
  cancel: [{ id: number }, undefined];
  units: [{ job: ModuleJob }, ModuleUnits];
  /** Stored functions of modules, by id. Those that cannot be cut from their module's compiled text are left out. */
  cut: [{ modules: { module: ModuleOrigin; ids: string[] }[] }, CutFunctions[]];
}

/** With `isBytes`, each character of `text` stands for one byte. */
export interface OutputWrite {
  text: string;
  stream: OutputStream;
  isBytes: boolean;
}

/** Answered by the sandbox process itself. */
export interface LocalQuestions {
  "compile-module": [{ body: string; module: ModuleOrigin }, CompiledUnit | { error: string }];
  "compile-expression": [{ source: string; module?: ModuleOrigin }, CompiledUnit | { error: string }];
  "compile-restored": [{ codes: FunctionCode[] }, CompiledUnit[]];
  locate: [{ frames: [script: string, position: number][] }, (string | undefined)[]];
  compute: [{ service: string; payload: string }, { answer: string } | { error: string }];
  random: [{ stream: "math" | "crypto"; count: number }, string];
  wasm: [{ bytes: number }, undefined];
  output: [OutputWrite, undefined];
  /** The step's own code has ended, so the time limit no longer applies. */
  ended: [object, undefined];
}

export type Questions = HostQuestions & LocalQuestions;
export type Question<T extends keyof Questions = keyof Questions> = { [K in T]: { type: K } & Questions[K][0] }[T];

/** A reference to a segment that the step has just made, by position, or to an older one, by id. */
export type SegmentRef = number | string;

export interface SegmentDelta {
  /** The id of a changed segment, or the name through which a new one was reached. */
  name: string;
  /** Absent if the segment is opaque. */
  chunk?: Chunk<SegmentRef>;
  /** What makes it opaque, such as "a generator". */
  opaque?: string;
}

export interface NameWrite {
  key: string;
  /** Absent where the binding is removed. */
  binding?: { flags: number } & ({ json: string } | { segment: SegmentRef; index: number });
}

/** How an execution's changes to the heap were found. */
export interface HeapComparison {
  /** How many members were compared with their shadows. */
  members: number;
  /** With `checksWrites`: a change that only the full comparison found. */
  missed?: string;
}

/** What is known of an execution however it ended. */
export interface Observed extends Clocks {
  reads: [name: string, view: ReadKind][];
  /** The segments that it started from, in order. Its footprint is these and all that they lead to. */
  roots: string[];
  stdout: string;
  /** How long its own code and calls took. */
  ownMs?: number;
  comparison?: HeapComparison;
  /** For each segment that has moved forward: how many of its moves can be undone. */
  undoDepths?: [id: string, depth: number][];
}

export type Ending =
  | {
      status: "ok";
      hasLateWork?: true;
      unseenReads?: UnseenReads;
      value?: string;
      names: NameWrite[];
      born: SegmentDelta[];
      changed: SegmentDelta[];
      writes: { name: string; preview: string }[];
    }
  /** `spoiled` segments no longer hold the version that was loaded. */
  | { status: "peeked"; value?: string; clone?: [unknown]; spoiled: string[] }
  | { status: "failed"; error: StepError; spoiled: string[]; thrownAt?: number }
  | { status: "stopped"; spoiled: string[] }
  | { status: "blocked"; name: string; spoiled: string[] }
  /** `segments` must be rebuilt first. `unreadable` says why loading them failed, if it did, which spoils the whole heap. */
  | { status: "rebuild"; segments: string[]; unreadable?: string; spoiled: string[] }
  /** The isolate is gone, or cannot be trusted. */
  | { status: "timeout"; waitingFor?: "interval" | "timer" | "call" }
  | { status: "memory" };

export type GuestTurn =
  /** `timer` is when the next one is due. `isTiming` says that the step has read the real time. */
  | { type: "waiting"; timer?: number; output: string; isTiming: boolean }
  | ({ type: "ended"; ending: Ending; output: string } & Observed);

/** What the sandbox process adds to the last turn. */
export interface Compiled {
  id: string;
  sites: Record<string, number>;
  moved: boolean;
}

export type FromSandbox =
  /** `cache` replaces a start cache that was missing or out of date. */
  | { type: "ready"; cache?: Uint8Array }
  | { type: "out-of-memory" }
  | { type: "question"; question: Question<keyof HostQuestions>; random: RandomUse }
  /** `stdout` is all the output so far, once more has been written than is shown live. */
  | { type: "output"; text: string; stdout?: string }
  /** More of the output as it was written. After "too-long" no more comes. */
  | { type: "raw-output"; pieces: OutputPiece[] | "too-long" }
  /** Time that went on compiling stored functions, and is not the step's. */
  | { type: "compiled"; ms: number }
  | { type: "overdue" }
  /** The step's own code has ended. Storing its values may keep the process from answering for a long time. */
  | { type: "storing" }
  /** The answer to "boot" and to "clear". */
  | { type: "done"; isReusable: boolean }
  | { type: "turn"; turn: GuestTurn; compiled?: Compiled; random: RandomUse; crowded: boolean };

/** The answers to questions go another way: see process/host-pipe.ts. */
export type ToSandbox =
  | { type: "request"; request: SandboxRequest }
  /** Makes an isolate ahead of the first step, unless there is an unused one with this limit. */
  | { type: "boot"; memoryMb: number }
  /** The same without an answer, so it can be sent to a process that is still starting. */
  | { type: "preboot"; memoryMb: number }
  /** Drops the isolate, and all else that steps have left in the process. */
  | { type: "clear" }
  /** Answered with "overdue" if the step's own code has not ended. Storing its values may take as long as it needs. */
  | { type: "deadline" };
