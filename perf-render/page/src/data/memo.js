/** Remembers the last result of a computation, until one of its inputs changes. @template T */
export class Memo {
  /** @type {{ inputs: unknown[], result: T } | null} */
  #last = null;

  /**
   * @param {unknown[]} inputs compared by identity
   * @param {() => T} compute
   */
  get(inputs, compute) {
    if (!this.#last || inputs.some((input, at) => input !== this.#last?.inputs[at])) {
      this.#last = { inputs, result: compute() };
    }
    return this.#last.result;
  }
}
