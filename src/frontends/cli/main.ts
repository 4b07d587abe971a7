#!/usr/bin/env node

/**
 * The commands of `esg`. Every command file is loaded at start, so it imports heavy code only inside its actions.
 * The process ends when the action's promise settles, with `process.exitCode`. An error that it throws gives status 2.
 */

import { createProgram, execute } from "../common/execute.ts";
import { register as agent } from "./commands/agent.ts";
import { register as calls } from "./commands/calls.ts";
import { register as convert } from "./commands/convert.ts";
import { register as copy } from "./commands/copy.ts";
import { register as deletion } from "./commands/delete.ts";
import { register as diagnose } from "./commands/diagnose.ts";
import { register as explain } from "./commands/explain.ts";
import { register as fix } from "./commands/fix.ts";
import { register as history } from "./commands/history.ts";
import { register as inspect } from "./commands/inspect.ts";
import { register as kernel } from "./commands/kernel.ts";
import { register as mcp } from "./commands/mcp.ts";
import { register as repl } from "./commands/repl.ts";
import { register as report } from "./commands/report.ts";
import { register as run } from "./commands/run.ts";
import { register as submit } from "./commands/submit.ts";
import { register as track } from "./commands/track.ts";
import { register as upkeep } from "./commands/upkeep.ts";
import { register as worker } from "./commands/worker.ts";

const program = createProgram();
run(program);
calls(program);
inspect(program);
explain(program);
history(program);
repl(program);
report(program);
convert(program);
kernel(program);
diagnose(program);
fix(program);
agent(program);
mcp(program);
upkeep(program);
track(program);
copy(program);
deletion(program);
worker(program);
submit(program);

void execute(program);
