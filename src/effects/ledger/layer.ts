/** A map whose changes stay its own until they are merged into the one beneath. */
export class LayeredMap<Key, Value> {
  readonly #own = new Map<Key, Value | undefined>();
  readonly #beneath: LayeredMap<Key, Value> | undefined;

  constructor(beneath?: LayeredMap<Key, Value>) {
    this.#beneath = beneath;
  }

  get(key: Key): Value | undefined {
    return this.#own.has(key) ? this.#own.get(key) : this.#beneath?.get(key);
  }

  set(key: Key, value: Value | undefined): void {
    this.#own.set(key, value);
  }

  merge(): void {
    for (const [key, value] of this.#own) this.#beneath?.set(key, value);
    this.#own.clear();
  }
}
