/** Spans for an application that uses OpenTelemetry. Guarded by test/platform/spans.test.ts. */
import { createRequire } from "node:module";
import type * as OpenTelemetry from "@opentelemetry/api";

/** Names, counts and codes only: never source, arguments, values or prompts, which may be secret. */
export type SpanAttributes = Record<string, string | string[] | number | boolean | undefined>;

export interface Span {
  setAttributes(attributes: SpanAttributes): void;
  /** Marks a failure that is a result and not an exception. `type` is a code or an error's name. */
  fail(type: string): void;
}

/** Where every copy of the API keeps the registered provider. Looking here spares loading the package. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");
const UNUSED: Span = { setAttributes() {}, fail() {} };

let api: typeof OpenTelemetry | undefined;

/** The API, if the application has registered a tracer provider. */
export function findTracing(): typeof OpenTelemetry | undefined {
  if (Reflect.get(globalThis, REGISTRY)?.trace === undefined) return undefined;
  // Not `import()`: work must start at the same moment whether or not it is traced.
  api ??= createRequire(import.meta.url)("@opentelemetry/api");
  return api;
}

/** Runs `work` in a child of the active span. A rejection marks the span as failed. */
export function inSpan<T>(name: string, attributes: SpanAttributes, work: (span: Span) => Promise<T>): Promise<T> {
  return trace("INTERNAL", name, attributes, work);
}

/** The same, for a request to another service. */
export function inClientSpan<T>(
  name: string,
  attributes: SpanAttributes,
  work: (span: Span) => Promise<T>,
): Promise<T> {
  return trace("CLIENT", name, attributes, work);
}

function trace<T>(
  kind: keyof typeof OpenTelemetry.SpanKind,
  name: string,
  attributes: SpanAttributes,
  work: (span: Span) => Promise<T>,
): Promise<T> {
  const tracing = findTracing();
  if (!tracing) return work(UNUSED);
  return tracing.trace
    .getTracer("esg")
    .startActiveSpan(name, { kind: tracing.SpanKind[kind], attributes }, async (span) => {
      const fail = (type: string): void => {
        span.setAttribute("error.type", type).setStatus({ code: tracing.SpanStatusCode.ERROR });
      };
      try {
        return await work({ setAttributes: (more) => void span.setAttributes(more), fail });
      } catch (error) {
        const { code, name: errorName } = Object(error);
        fail(String(code ?? errorName ?? "Error"));
        throw error;
      } finally {
        span.end();
      }
    });
}
