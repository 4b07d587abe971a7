/** What one execution sends to its cell. */
import type { CellError } from "../../program/notebook/outputs.ts";

export type Publish = (type: string, content: object) => void;

/** Jupyter Server stops passing messages on at 1,000 a second. */
const GATHER_MS = 50;

export class CellOutput {
  readonly #publish: Publish;
  #pending = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(publish: Publish) {
    this.#publish = publish;
  }

  print(text: string): void {
    this.#pending += text;
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS);
  }

  warn(text: string): void {
    this.send("stream", { name: "stderr", text: `${text}\n` });
  }

  /** Something that esg says, apart from what the step prints. */
  note(text: string): void {
    this.send("display_data", { data: { "text/plain": text }, metadata: {} });
  }

  fail(failure: CellError): CellError {
    this.send("error", failure);
    return failure;
  }

  send(type: string, content: object): void {
    this.flush();
    this.#publish(type, content);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#pending) this.#publish("stream", { name: "stdout", text: this.#pending });
    this.#pending = "";
  }
}
