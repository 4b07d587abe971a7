import type { AgentEvent, AgentOptions, AgentResult, AgentRunOptions, HarnessOptions } from "./types.ts";

/** One conversation on one workspace. One run at a time: a second is refused with the code "agent-busy". */
export declare class AgentHarness {
  /** Throws on bad options. */
  constructor(options: HarnessOptions);
  /** With `resume` and no `id`, it is known once the first run has begun. */
  readonly id: string;
  /** Changes options, such as the model, from the next model call on. */
  configure(options: AgentOptions): void;
  /**
   * With a prompt, begins a new task in the conversation; without, goes on with the last one.
   * Every stop, an error included, is a result. It rejects only where no run can begin, as with an unknown id to resume.
   */
  run(prompt?: string, options?: AgentRunOptions): Promise<AgentResult>;
  /** The same run as events, of which the last is `result`. Leaving the loop interrupts it. */
  runStream(prompt?: string, options?: { signal?: AbortSignal }): AsyncGenerator<AgentEvent, void>;
  /** Stops the model call or step that is running. */
  interrupt(): void;
  /** Sends the model a message before its next turn. */
  steer(text: string): void;
}

// Also to come, in toolkit.ts, checkpoints.ts and models/:
//   createAgent(options: AgentOptions): Agent
//   runAgent(agent, task, { workspace, signal, onEvent, id, resume, transcriptFile }): Promise<AgentResult>
//   delegateTo(agent, { name, description }): AgentTool   takes { task }; its events come as "progress" with the callId
//   listConversations(workspace), listCheckpoints(workspace, id), readCheckpoint(workspace, id, turn?)
//   scriptedModel(replies)
