/** The kernel's two ways out: to the step's realm, and to the sandbox process. Both are set once, at boot. */
import type { OutputWrite, Question, Questions } from "../protocol.ts";
import { ownTime } from "./own-time.ts";
import type { Realm } from "./realm-api.ts";

type Apply = (receiver: undefined, args: unknown[], options?: object) => unknown;

/** A function of the sandbox process, as isolated-vm hands it in. */
export interface HostReference {
  applySync: Apply;
  applyIgnored: Apply;
}

export interface HostLink {
  /** Gives the answer in a list, or nothing if it will come later. See process/late-answer.ts. */
  answer: HostReference;
  takeLateAnswer: HostReference;
  /** It is 0 until the late answer is there. */
  signal: Int32Array<SharedArrayBuffer>;
  write: HostReference;
}

export let realm: Realm;
let host: HostLink;

/** No prototype, so that nothing can add options that would make isolated-vm hand back one of its own objects. */
const COPY = { __proto__: null, copy: true };
const COPY_BOTH = { __proto__: null, arguments: COPY, result: COPY };

export function connectHost(link: HostLink): void {
  host = link;
}

export function connectRealm(installed: Realm): void {
  realm = installed;
}

function exchange(question: Question): unknown {
  const given = host.answer.applySync(undefined, [question], COPY_BOTH) as [unknown] | undefined;
  if (given) return given[0];
  while (Atomics.load(host.signal, 0) === 0) Atomics.wait(host.signal, 0, 0);
  return (host.takeLateAnswer.applySync(undefined, [], COPY_BOTH) as [unknown])[0];
}

export function ask<T extends keyof Questions>(question: Question<T> & { type: T }): Questions[T][1] {
  const send = (): Questions[T][1] => exchange(question as Question) as Questions[T][1];
  const isStepsWork = question.type === "compute" || question.type === "random" || question.type === "locate";
  return isStepsWork ? send() : ownTime.without(send);
}

/** Sends output without waiting. It arrives ahead of any later question. */
export function tell({ text, stream, isBytes }: OutputWrite): void {
  host.write.applyIgnored(undefined, [text, stream, isBytes]);
}

/** Copies a list of the step's realm without using its iterator or methods, which the step may have replaced. */
export function listOf<T>(list: ArrayLike<T>): T[] {
  const copy: T[] = [];
  for (let index = 0; index < list.length; index++) copy.push(list[index] as T);
  return copy;
}

export function isObject(value: unknown): value is object {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/** An error that step code may catch, so it belongs to the step's realm. */
export function stepError(
  type: "Error" | "TypeError" | "ReferenceError" | "SyntaxError" | "RangeError",
  message: string,
  code?: string,
): Error {
  const error = new realm.native[type](message);
  if (code)
    Reflect.defineProperty(error, "code", { value: code, writable: true, enumerable: true, configurable: true });
  return error;
}
