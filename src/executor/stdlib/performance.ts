import { host } from "./native.ts";

/** Its origin is the epoch, since the start of a process would differ after a restart. */
export const performance: object = {
  timeOrigin: 0,
  now: (): number => host.stopwatch(),
};
