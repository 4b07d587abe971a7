import { dirname } from "node:path";
import { cacheFolder } from "../../src/platform/user-folders.ts";

const { NODE_OPTIONS = "", NODE_COMPILE_CACHE = "" } = process.env;

/** For a process that is given no other variable of the test's: what scripts/with-caches has set, and esg's own cache. */
export const CACHES = { NODE_OPTIONS, NODE_COMPILE_CACHE, XDG_CACHE_HOME: dirname(cacheFolder()) };
