/** An agent's work on a terminal. All that a model or a step wrote goes through `printable`. */

import { firstOf } from "../../agent/tools/abridge.ts";
import type { AgentEvent, AgentResult, AgentSummary, Checkpoint, CheckpointSummary } from "../../agent/types.ts";
import type { ToolCall } from "../../llm/model.ts";
import { formatUsage } from "../../llm/usage.ts";
import { type CallWording, formatHeldCalls } from "../../render/calls.ts";
import { paint } from "../../render/paint.ts";
import { count, formatDuration, indent, printable, printableLine } from "../../render/text.ts";
import { print, write } from "../common/output.ts";

const WIDTH = 160;

export function createPrinter(): (event: AgentEvent) => void {
  const calls = new Map<string, ToolCall>();
  let streaming = false;
  return (event) => {
    if (event.type === "text") {
      streaming = true;
      return write(printable(event.text));
    }
    if (event.type === "progress") return;
    if (streaming) print();
    else if (event.type === "assistant" && event.text) print(printable(event.text));
    streaming = false;
    if (event.type === "assistant") for (const call of event.toolCalls) calls.set(call.id, call);
    else if (event.type === "retry") print(paint("dim", printableLine(event.message, 400)));
    else if (event.type === "compaction") print(paint("dim", "Old turns gave way to the current program."));
    else if (event.type === "user") print(paint("dim", `> ${printableLine(event.text, WIDTH)}`));
    else if (event.type === "tool-result") {
      const { id, step, expression } = Object(calls.get(event.callId)?.input);
      const subject = [id, step, expression].filter((part) => typeof part === "string");
      print(paint(event.isError ? "red" : "green", printableLine([event.name, ...subject].join(" "), WIDTH)));
      const lines = event.text.split("\n").map((line) => printableLine(line, WIDTH));
      print(indent(firstOf(lines, 8).join("\n")));
    }
  };
}

export function printResult(result: AgentResult, file: string | undefined, wording: CallWording): void {
  const { status, reason, message, waiting, turnCount, durationMs, config } = result;
  const usage = formatUsage(result);
  print();
  if (status === "done") print(paint("green", "Done."));
  else if (waiting) print(`${paint("yellow", "Waiting for your decision.")}\n${formatHeldCalls(waiting, wording)}`);
  else print(`${paint("red", `Stopped (${reason}).`)} ${printableLine(message)}`);
  print(printableLine(`${count(turnCount, "turn")} of ${config.model} in ${formatDuration(durationMs)}: ${usage}`));
  if (status !== "done") print('"esg agent --resume" goes on from here.');
  else if (file) print(printableLine(`The program is in ${file}. "esg run" runs it with no model.`));
}

export function printConversations(conversations: readonly AgentSummary[]): void {
  if (conversations.length === 0) print("This program has no conversations.");
  for (const { id, reason, turnCount, task } of conversations) {
    print(printableLine(`${id}  ${(reason ?? "unfinished").padEnd(11)}  ${count(turnCount, "turn")}  ${task}`, WIDTH));
  }
}

export function printCheckpoints(checkpoints: readonly CheckpointSummary[]): void {
  if (checkpoints.length === 0) print("The conversation has finished no turn.");
  for (const { turn, time, tools } of checkpoints) {
    const did = tools.join(", ") || "(replied)";
    print(printableLine(`${String(turn).padStart(3)}  ${new Date(time).toISOString()}  ${did}`, WIDTH));
  }
}

export function printCheckpoint({ turn, transcript, program }: Checkpoint): void {
  transcript.forEach(createPrinter());
  print(`\nThe program after turn ${turn}:\n${printable(program).trimEnd()}`);
}
