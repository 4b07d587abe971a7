/** Passes on a step's output as it is printed, and leaves out what an earlier try of the step has already shown. */
export class OutputEcho {
  readonly #show: (text: string) => void;
  #shown = "";
  #printed = "";
  #isRepeating = false;

  constructor(show: (text: string) => void) {
    this.#show = show;
  }

  /** Called when the step starts again from its first line. */
  rewind(): void {
    if (!this.#isRepeating) this.#shown = this.#printed;
    this.#printed = "";
    this.#isRepeating = this.#shown !== "";
  }

  print(text: string): void {
    const from = this.#printed.length;
    this.#printed += text;
    if (!this.#isRepeating) this.#show(text);
    else if (!this.#shown.startsWith(text, from)) this.#showNews(from);
  }

  #showNews(from: number): void {
    this.#isRepeating = false;
    let same = from;
    while (same < this.#shown.length && this.#shown[same] === this.#printed[same]) same++;
    // If this attempt prints something different, such as another time, the whole line is shown again.
    const start = same === this.#shown.length ? same : this.#printed.slice(0, same).lastIndexOf("\n") + 1;
    this.#show(this.#printed.slice(start));
  }
}
