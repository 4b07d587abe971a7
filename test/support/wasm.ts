/**
 * Source text for the bytes of this module:
 *
 *   (memory (export "memory") 1)
 *   (func (export "next") (result i32) ;; adds one to the first byte, and returns it
 *   (func (export "grow") (param i32) (result i32) ;; memory.grow
 *   (func (export "fill") ;; writes to every byte
 */
export const COUNTER_WASM = `new Uint8Array([${[
  [0, 97, 115, 109, 1, 0, 0, 0],
  section(1, [3, 96, 0, 1, 127, 96, 1, 127, 1, 127, 96, 0, 0]),
  section(3, [3, 0, 1, 2]),
  section(5, [1, 0, 1]),
  section(7, [4, ...name("memory"), 2, 0, ...name("next"), 0, 0, ...name("grow"), 0, 1, ...name("fill"), 0, 2]),
  section(10, [
    3,
    ...sized([0, 65, 0, 65, 0, 45, 0, 0, 65, 1, 106, 58, 0, 0, 65, 0, 45, 0, 0, 11]),
    ...sized([0, 32, 0, 64, 0, 11]),
    ...sized([0, 65, 0, 65, 1, 63, 0, 65, 16, 116, 252, 11, 0, 11]),
  ]),
]}])`;

function sized(bytes: number[]) {
  return [bytes.length, ...bytes];
}

function section(id: number, bytes: number[]) {
  return [id, ...sized(bytes)];
}

function name(text: string) {
  return sized([...Buffer.from(text)]);
}
