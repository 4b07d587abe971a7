/**
 * Gives a built-in module the exports of Node's that the sandbox lacks, so that importing one links and only using it
 * fails. The build passes in what Node exports (`scripts/node-exports.ts`).
 */

/** `null` stands for a function. Anything else is copied, but for the functions inside it. */
export type ExportShape = null | string | number | boolean | ExportShape[] | { [name: string]: ExportShape };

const IN_A_TOOL = "do the work in a tool (--tools)";

function causeOf(module: string): string {
  switch (module.replace(/^_?(tls|http)_.*|\/.*/, "$1")) {
    case "child_process":
    case "cluster":
      return "a step cannot start a process. Run the command in a tool (--tools)";
    case "net":
    case "tls":
    case "dgram":
    case "dns":
    case "http":
    case "https":
    case "http2":
      return `a step cannot open a socket or listen on one. Use fetch with --allow-net, or ${IN_A_TOOL}`;
    case "worker_threads":
      return `a step has one thread. Call the function directly, or ${IN_A_TOOL}`;
    case "vm":
      return `a step cannot make another context. Use new Function(), or ${IN_A_TOOL}`;
    case "tty":
    case "readline":
    case "repl":
      return "a step has no terminal. Print with console.log, and take input from arguments or a file";
    case "fs":
      return `esg does not record links, owners, times or watchers. Leave it out, or ${IN_A_TOOL}`;
    case "crypto":
      return `only the usual hashes, ciphers, keys and signatures are. Use one of those, or ${IN_A_TOOL}`;
    case "sqlite":
      return `it is native code. Use a WebAssembly build such as sql.js, or ${IN_A_TOOL}`;
    case "test":
      return "Node's test runner cannot be replayed. Check with node:assert";
    default:
      return `it could not be replayed. Leave it out, or ${IN_A_TOOL}`;
  }
}

export function unavailableError(what: string, cause: string): Error {
  return Object.assign(new Error(`${what} is not available in the sandbox: ${cause}.`), { code: "module-unavailable" });
}

/** An ordinary function, so that a package can extend it as it loads. */
function refusal(module: string, name: string): object {
  const refuse = function refuse(): never {
    throw unavailableError(name ? `${name} of node:${module}` : `node:${module}`, causeOf(module));
  };
  return Object.defineProperty(refuse, "name", { value: name });
}

function build(module: string, name: string, shape: ExportShape): unknown {
  if (shape === null) return refusal(module, name);
  return typeof shape === "object" && !Array.isArray(shape) ? complete({}, module, shape) : shape;
}

/** Without `exports`, the module itself is a function. */
export function complete(exports: object | undefined, module: string, shapes: Record<string, ExportShape>): object {
  const whole = (exports ?? refusal(module, "")) as Record<string, unknown>;
  for (const [name, shape] of Object.entries(shapes)) if (!(name in whole)) whole[name] = build(module, name, shape);
  return whole;
}
