/** What the main thread sees. */
export { MessageChannel, MessagePort } from "./messaging.ts";
export const isMainThread = true;
export const parentPort = null;
export const workerData = null;
export const threadId = 0;
export const SHARE_ENV: symbol = Symbol.for("nodejs.worker_threads.SHARE_ENV");

export function getEnvironmentData(): undefined {}

/** Nothing is ever sent to another thread, so there is nothing for a mark to prevent. */
export function markAsUntransferable(): void {}
export { markAsUntransferable as markAsUncloneable };
