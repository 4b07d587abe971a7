/** Where the command line begins. A sandbox takes longer to start than all the rest, so that is set off first. */
import { startSandboxEarly } from "./early-start.ts";

void startSandboxEarly(process.argv.slice(2)).then(() => import("./main.ts"));
